// Command daybook keeps events and derives the stage of everything they are about.
// Run "daybook demo" for a tour.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/term"

	"github.com/daybook/daybook/internal/render"
)

func main() {
	// A closed pipe becomes an error, so that the store is still closed cleanly.
	signal.Ignore(syscall.SIGPIPE)
	a := app{
		in:          os.Stdin,
		interactive: isTerminal(os.Stdin) && isTerminal(os.Stderr),
		out:         render.NewScreen(os.Stdout, terminalOf(os.Stdout)),
		notes:       render.NewScreen(os.Stderr, terminalOf(os.Stderr)),
		store:       os.Getenv("DAYBOOK_STORE"),
	}
	os.Exit(a.run(context.Background(), os.Args[1:]))
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func terminalOf(file *os.File) render.Terminal {
	width, height, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return render.Terminal{}
	}
	if width == 0 { // a terminal whose size was never set
		width, height = 80, 24
	}
	ansi := os.Getenv("TERM") != "dumb"
	return render.Terminal{Width: width, Height: height, ANSI: ansi, Colour: ansi && os.Getenv("NO_COLOR") == ""}
}
