package process

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/fold"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/yamltree"
)

// script is a test file that has been read.
type script struct {
	definition *fold.Definition
	zone       *time.Location
	cases      []testCase
}

type testCase struct {
	name             string
	line             int
	events           []scriptedEvent
	now              int64
	current, reached *fold.Set // nil if not checked
}

type scriptedEvent struct {
	row     row.Row
	refused bool
}

// startOfCases is where a case starts unless its first event says otherwise.
var startOfCases = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

func readScript(source []byte, load func(name string) ([]byte, error)) (*script, error) {
	document := yamltree.Parse(source)
	if err := fold.FaultsOf(document); err != nil {
		return nil, err
	}
	for key := range document.Root.Pairs {
		if key.Text() == "stages" {
			return nil, apierr.Errorf(api.ErrInvalid, "this is a definition, not a test file: a test file has process, which names the definition, and cases")
		}
	}
	fields := document.Root.Fields("process", "tz", "cases")
	s := &script{}
	var err error
	if s.zone, err = calendar.LoadZone(fields["tz"].Text()); err != nil {
		fields["tz"].Failf("%v", err)
	}
	if s.definition, err = readProcess(fields["process"], load); err != nil {
		return nil, err
	}
	if err := fold.FaultsOf(document); err != nil {
		return nil, err
	}
	for i, source := range fields["cases"].List() {
		s.cases = append(s.cases, s.readCase(source, i+1))
	}
	if s.cases == nil {
		fields["cases"].Failf("a test file needs cases")
	}
	return s, fold.FaultsOf(document)
}

func readProcess(source yamltree.Node, load func(name string) ([]byte, error)) (*fold.Definition, error) {
	if source.IsMapping() {
		return fold.Read(source), nil
	}
	name := source.Text()
	if name == "" || load == nil {
		source.Failf("process must be a definition, or the name of a file that holds one")
		return nil, nil
	}
	text, err := load(name)
	if err != nil {
		return nil, fmt.Errorf("read the process: %w", err)
	}
	definition, err := fold.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return definition, nil
}

func (s *script) readCase(source yamltree.Node, number int) testCase {
	fields := source.Fields("name", "events", "now", "current", "reached")
	c := testCase{
		name: cmp.Or(fields["name"].Text(), "case "+strconv.Itoa(number)), line: source.Line(),
		current: s.readStages(fields["current"]), reached: s.readStages(fields["reached"]),
	}
	at, latest, checksRefusal := calendar.InZone(startOfCases, s.zone), calendar.Min, false
	for i, source := range fields["events"].List() {
		fields := source.Fields("type", "at", "actor", "subject", "data", "moves", "refused")
		at = s.readTime(fields["at"], at)
		encoded, err := encode(readEvent(fields, at))
		if err != nil {
			source.Failf("%v", err)
			continue
		}
		encoded.SetID(int64(i))
		event := scriptedEvent{encoded, fields["refused"].Bool()}
		c.events, latest, checksRefusal = append(c.events, event), max(latest, at), checksRefusal || event.refused
	}
	c.now = s.readTime(fields["now"], latest)
	if len(fields["events"].List()) == 0 {
		source.Failf("a case needs events")
	} else if c.current == nil && c.reached == nil && !checksRefusal {
		source.Failf("this case checks nothing: give it current or reached")
	}
	return c
}

func readEvent(fields map[string]yamltree.Node, at int64) api.Event {
	event := api.Event{Type: fields["type"].Text(), At: calendar.Time(at), Actor: fields["actor"].Text(), Subject: fields["subject"].Text()}
	if data := fields["data"]; !data.IsAbsent() {
		event.Data = data.AppendJSON(nil)
	}
	for _, source := range fields["moves"].List() {
		move := source.Fields("from", "to", "asset", "amount")
		amount, err := strconv.ParseInt(move["amount"].Text(), 10, 64)
		if err != nil {
			move["amount"].Failf("amount must be a positive whole number")
		}
		event.Moves = append(event.Moves, api.Move{From: move["from"].Text(), To: move["to"].Text(), Asset: move["asset"].Text(), Amount: amount})
	}
	return event
}

// readTime reads a time, or a signed duration from base, which is also the default.
func (s *script) readTime(source yamltree.Node, base int64) int64 {
	if source.IsAbsent() {
		return base
	}
	nanos, err := calendar.ParseTime(source.Text(), s.zone, base)
	if err != nil {
		source.Failf("%v", err)
		return base
	}
	return nanos
}

func (s *script) readStages(source yamltree.Node) *fold.Set {
	if source.IsAbsent() {
		return nil
	}
	set := &fold.Set{}
	for _, name := range source.List() {
		if stage, err := s.definition.StageIndex(name.Text()); err != nil {
			name.Failf("%v", err)
		} else {
			set.Add(stage)
		}
	}
	return set
}
