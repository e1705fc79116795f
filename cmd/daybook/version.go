package main

import (
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/daybook/daybook/internal/render"
)

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  daybook version",
		RunE: func(*cobra.Command, []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			if a.json {
				return a.out.JSON(map[string]string{"version": version(), "go": runtime.Version(), "platform": platform})
			}
			a.out.Line(render.Plain.Format("daybook %s (%s, %s)", version(), runtime.Version(), platform))
			return nil
		},
	}
}

// version is what the Go tool stamped from the module's tag or commit.
func version() string {
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		return build.Main.Version
	}
	return "(devel)"
}
