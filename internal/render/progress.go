package render

import (
	"strings"
	"time"
)

// Progress redraws one line of a terminal until stop is called, and then clears
// it. state returns the share done and a few words. Work that ends quickly
// draws nothing. The screen must not be used otherwise in the meantime.
func (s *Screen) Progress(state func() (share float64, words string)) (stop func()) {
	if !s.ANSI {
		return func() {}
	}
	const clearLine, barWidth = "\r\x1b[K", 24
	done, cleared := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(cleared)
		ticker := time.NewTicker(100 * time.Millisecond)
		defer ticker.Stop()
		for {
			select {
			case <-done:
				s.write(clearLine)
				_ = s.Flush() // kept by the screen
				return
			case <-ticker.C:
				share, words := state()
				filled := int(min(share, 1) * barWidth)
				s.write(clearLine)
				s.Print(Accent.Text(strings.Repeat("█", filled)), Dim.Text(strings.Repeat("░", barWidth-filled)),
					Plain.Format(" %3.0f%%  ", min(share, 1)*100), Span{text: shorten(Escape(words), s.Width-barWidth-8)})
				_ = s.Flush()
			}
		}
	}()
	return func() {
		close(done)
		<-cleared
	}
}
