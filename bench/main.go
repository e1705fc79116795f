// Command bench times Daybook beside other databases on the same input, checks
// that they give the same answers, and prints the ratios as Markdown.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// config is what the flags choose.
type config struct {
	workloads, peers []string
	rows, skip       *regexp.Regexp
	size, writes     int
	rounds           int

	writeTime, readTime, patience time.Duration

	dir, shared, postgres, command, cpuProfile string
	reload, loadOnly                           bool
}

func main() {
	runChildIfAsked()
	if err := run(os.Args[1:], os.Stdout); err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(args []string, out io.Writer) error {
	c, err := parseFlags(args)
	if err != nil {
		return err
	}
	chosen, err := chooseWorkloads(c)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	if err := describeRun(out, c, args); err != nil {
		return err
	}
	return profiled(c.cpuProfile, func() error {
		for _, w := range chosen {
			if err := runWorkload(c, w, out); err != nil {
				return fmt.Errorf("%s: %w", w.name, err)
			}
		}
		return nil
	})
}

func parseFlags(args []string) (*config, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = "."
	}
	c := &config{writes: 2_000_000, shared: os.Getenv("DAYBOOK_SHARED")}
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	workloads := flags.String("workloads", "all", "a list of orders, wide, long, small, files, fines, sepsis, helpdesk, servicenow, growth;\nlogs means the four real logs, others all but orders and growth, all all but growth")
	peers := flags.String("peers", "pebble,sqlite,duckdb", "a list of peers, or none")
	flags.Func("rows", "run only the rows that match a `regexp`", patternInto(&c.rows))
	flags.Func("skip", "leave out the rows that match a `regexp`", patternInto(&c.skip))
	flags.Func("size", "`events` in each generated workload but small, such as 500k or 10M", countInto(&c.size))
	flags.Func("writes", "the most `events` that a timed write appends (default 2M)", countInto(&c.writes))
	flags.IntVar(&c.rounds, "rounds", 3, "how often each row is measured")
	flags.DurationVar(&c.writeTime, "write-time", 10*time.Second, "the longest that a timed write goes on; a tenth of it with one event a call")
	flags.DurationVar(&c.readTime, "read-time", 100*time.Millisecond, "how long a read is repeated in each round")
	flags.DurationVar(&c.patience, "patience", 2*time.Second, "how long SQLite or PostgreSQL may take over one read")
	flags.StringVar(&c.dir, "dir", filepath.Join(cache, "daybook-bench"), "where inputs and loaded stores are kept; its disk is the one measured")
	flags.BoolVar(&c.reload, "reload", false, "load Daybook's kept stores again")
	flags.BoolVar(&c.loadOnly, "load", false, "load the peers' kept stores and time nothing")
	flags.StringVar(&c.postgres, "postgres", "", "add the PostgreSQL at a `URL` to the peers; schemas named daybook_bench_* are replaced")
	flags.StringVar(&c.command, "command", "", "a built daybook `program` (default: build ../cmd/daybook)")
	flags.StringVar(&c.cpuProfile, "cpuprofile", "", "write a CPU profile to a `file`, and each child process's to file.JOB")
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	if flags.NArg() > 0 {
		return nil, fmt.Errorf("unexpected argument %q: choose workloads with -workloads", flags.Arg(0))
	}
	if c.rounds < 1 {
		return nil, errors.New("-rounds must be at least 1")
	}
	c.workloads = strings.Split(*workloads, ",")
	if *peers != "none" {
		c.peers = strings.Split(strings.ToLower(*peers), ",")
	}
	for _, name := range c.peers {
		if !slices.Contains([]string{"pebble", "sqlite", "duckdb"}, name) {
			return nil, fmt.Errorf("%q is not a peer: use pebble, sqlite, duckdb or none, and -postgres URL", name)
		}
	}
	if c.postgres != "" {
		c.peers = append(c.peers, "postgresql")
	}
	c.dir, err = filepath.Abs(c.dir)
	return c, err
}

func (c *config) hasPeer(name string) bool { return slices.Contains(c.peers, strings.ToLower(name)) }

func (c *config) wantsRow(name string) bool {
	return (c.rows == nil || c.rows.MatchString(name)) && (c.skip == nil || !c.skip.MatchString(name))
}

func patternInto(pattern **regexp.Regexp) func(string) error {
	return func(text string) (err error) {
		*pattern, err = regexp.Compile(text)
		return err
	}
}

func countInto(count *int) func(string) error {
	return func(text string) (err error) {
		*count, err = strconv.Atoi(strings.NewReplacer("k", "000", "M", "000000").Replace(text))
		if err != nil || *count < callSize {
			return errors.New("give a count of 1,000 or more, such as 2500, 500k or 10M")
		}
		return nil
	}
}

// closeInto is for defer: it adds the error of a Close to the function's own.
func closeInto(err *error, c io.Closer) { *err = errors.Join(*err, c.Close()) }
