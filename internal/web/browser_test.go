//go:build !race

// The browser's tests would only repeat themselves under the race detector, slowly. Those over plain HTTP do run there.

package web_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/daybook/daybook/internal/testenv"
)

// A tab is a Chromium of its own. Anything in its console fails the test, and that is where it reports a breach of the policy.
type tab struct {
	t    *testing.T
	ctx  context.Context
	root string

	mu sync.Mutex
	// expected holds parts of the messages that the test brings about on purpose.
	expected []string
}

func openTab(t *testing.T, root string) *tab {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Program(t, "chromium")),
		chromedp.DisableGPU, chromedp.WindowSize(1360, 900), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stop := context.WithTimeout(context.Background(), 3*time.Minute)
	ctx, quit := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	b := &tab{t: t, ctx: ctx, root: root}
	messages := chromedp.Console(ctx)
	var reader sync.WaitGroup
	reader.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			if message.Type != "debug" && !b.isExpected(message.Text) {
				t.Errorf("in the console: %s (%s)", message.Text, message.URL)
			}
		}
	})
	t.Cleanup(func() {
		closeTab()
		quit()
		stop()
		reader.Wait()
	})
	return b
}

func (b *tab) expect(message string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.expected = append(b.expected, message)
}

func (b *tab) isExpected(message string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.ContainsFunc(b.expected, func(part string) bool { return strings.Contains(message, part) })
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func (b *tab) visit(path string) {
	b.t.Helper()
	b.do(chromedp.Navigate(b.root + path))
	b.settle()
}

// follow does something that leads to another page, and waits for all of that page.
func (b *tab) follow(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	b.until(`window.left = true`)
	b.do(steps...)
	b.until(`!window.left`)
	b.settle()
}

func (b *tab) settle() {
	b.t.Helper()
	b.until(`document.readyState === "complete" && !("incomplete" in document.body.dataset)`)
}

// until waits for an expression to be true, across changes of page.
func (b *tab) until(expression string) {
	b.t.Helper()
	var err error
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		var holds bool
		if holds, err = chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+expression+")")); holds {
			return
		}
	}
	b.t.Fatalf("never true (%v): %s\nThe page says:\n%.3000s", err, expression, b.eval("location.href + document.body.innerText"))
}

func (b *tab) eval(expression string) string {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	if err != nil {
		b.t.Fatal(err)
	}
	return result
}

func first(selector string) string { return fmt.Sprintf("document.querySelector(%q)", selector) }

// sees waits for the first element that matches to show some text.
func (b *tab) sees(selector, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf("%s?.innerText.includes(%q)", first(selector), text))
}

// reads waits for the first element that matches to hold just this text.
func (b *tab) reads(selector, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf("%s?.textContent === %q", first(selector), text))
}

func click(selector string) chromedp.Action[chromedp.Void] {
	return chromedp.Click(chromedp.CSS(selector))
}

func keys(selector, text string) chromedp.Action[chromedp.Void] {
	return chromedp.Steps(chromedp.Focus(chromedp.CSS(selector)), chromedp.KeyEvent(text))
}

// retype selects some of a box's text, and types over it.
func (b *tab) retype(selector, old, text string) {
	b.t.Helper()
	b.eval(fmt.Sprintf(`(box => { const at = box.value.indexOf(%q); box.focus(); box.setSelectionRange(at, at + %d) })(%s)`, old, len(old), first(selector)))
	b.do(chromedp.KeyEvent(text))
}
