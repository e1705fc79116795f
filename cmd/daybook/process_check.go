package main

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/daybook/daybook/internal/render"
	"github.com/daybook/daybook/internal/yamltree"
	"github.com/daybook/daybook/process"
)

// Both commands leave a failed write with the screen, so that a closed pipe cannot hide a fault.

func (a *app) processLintCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "lint FILE...",
		Short:   "Check a process for mistakes",
		Long:    "Check a process, without a store. The exit status is 1 for an error, and 0 for warnings alone.",
		Example: "  daybook process lint orders.yaml",
		RunE: func(_ *cobra.Command, args []string) error {
			var faults int64
			for _, path := range args {
				source, err := a.readInput(path, yamltree.MaxBytes)
				if err != nil {
					return err
				}
				faults += a.printProblems(inputName(path), source, process.Lint(source))
			}
			if faults > 0 {
				return fmt.Errorf("found %s", render.Plural(faults, "error"))
			}
			return nil
		},
	}
}

func (a *app) printProblems(file string, source []byte, problems []process.Problem) (faults int64) {
	for _, problem := range problems {
		label := render.Caution.Text("warning:")
		if !problem.Warning {
			label = render.Bad.Text("error:")
			faults++
		}
		if a.json {
			_ = a.out.JSON(struct {
				File string `json:"file"`
				process.Problem
			}{file, problem})
		} else {
			a.out.Message(label, render.Problem(file, source, problem))
		}
	}
	if len(problems) == 0 && !a.json {
		a.out.Line(render.Good.Text("ok"), render.Plain.Text("  "+file))
	}
	return faults
}

func (a *app) processTestCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "test FILE...",
		Short: "Run a process against scripted cases",
		Long: `Run the cases in a YAML file, without a store, and explain any that fail:

  process: orders.yaml          # beside this file
  cases:
    - name: late after two days
      events:
        - {type: placed, at: 2026-03-01, data: {amount: 20}}
        - {type: paid, at: +1h, data: {paid: 20}}
      now: +48h
      current: [paid]
      reached: [placed, paid, late]`,
		Example: "  daybook process test orders_test.yaml",
		RunE: func(_ *cobra.Command, args []string) error {
			var cases, failed int64
			for _, path := range args {
				results, err := a.runCases(path)
				if err != nil {
					return err
				}
				cases += int64(len(results))
				failed += a.printCases(inputName(path), results)
			}
			if failed > 0 {
				return fmt.Errorf("%d of %s failed", failed, render.Plural(cases, "case"))
			}
			a.hint("%s passed.", render.Plural(cases, "case"))
			return nil
		},
	}
}

func (a *app) runCases(path string) ([]process.CaseResult, error) {
	source, err := a.readInput(path, yamltree.MaxBytes)
	if err != nil {
		return nil, err
	}
	results, err := process.Test(source, func(name string) ([]byte, error) {
		if !filepath.IsAbs(name) {
			name = filepath.Join(filepath.Dir(path), name)
		}
		return a.readInput(name, yamltree.MaxBytes)
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", inputName(path), err)
	}
	return results, nil
}

func (a *app) printCases(file string, results []process.CaseResult) (failed int64) {
	for _, result := range results {
		passed := len(result.Failures) == 0
		if !passed {
			failed++
		}
		switch {
		case a.json:
			_ = a.out.JSON(struct {
				File   string `json:"file"`
				Passed bool   `json:"passed"`
				process.CaseResult
			}{file, passed, result})
		case passed:
			a.out.Line(render.Good.Text("ok    "), render.Plain.Text(result.Name))
		default:
			a.out.Line(render.Bad.Text("FAIL  "), render.Bold.Text(result.Name), render.Dim.Format("  %s:%d", file, result.Line))
			for _, line := range result.Explain() {
				a.out.Line(render.Plain.Text("      " + line))
			}
		}
	}
	return failed
}
