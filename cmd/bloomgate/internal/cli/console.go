// Package cli is the work of the commands that is theirs alone: their pipelines, their progress and
// their reports. What they share with the server is in package store.
package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// Console is a command's standard error: warnings, the closing summary, and a progress bar that
// stays out of their way. It is safe for concurrent use.
type Console struct {
	out   io.Writer
	quiet bool

	mu   sync.Mutex
	bar  *progressbar.ProgressBar // nil unless one is showing
	held []string                 // nil unless warnings are held
}

// NewConsole makes a Console. A quiet one prints warnings only.
func NewConsole(out io.Writer, quiet bool) *Console { return &Console{out: out, quiet: quiet} }

// HoldWarnings makes the Console print no line until TakeWarnings, so that a summary in JSON stands alone.
func (c *Console) HoldWarnings() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.held = []string{}
}

// TakeWarnings gives the warnings that were held.
func (c *Console) TakeWarnings() (warnings []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	warnings, c.held = c.held, nil
	return warnings
}

// Say prints a line, unless the Console is quiet.
func (c *Console) Say(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.quiet && c.held == nil {
		c.print(format, args)
	}
}

// Warn prints a warning, or holds it.
func (c *Console) Warn(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.held != nil {
		c.held = append(c.held, fmt.Sprintf(format, args...))
	} else {
		c.print("warning: "+format, args)
	}
}

func (c *Console) print(format string, args []any) {
	if c.bar != nil {
		_ = c.bar.Clear()
	}
	_, _ = fmt.Fprintf(c.out, format+"\n", args...) // there is nowhere to report a failure
}

// IsTerminal reports whether a reader or writer is a terminal.
func IsTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Short work gets no bar: it would only flicker.
const (
	barDelay   = 500 * time.Millisecond
	barRefresh = 100 * time.Millisecond
)

// Progress shows a bar, on a terminal only, until stop is called. It asks done how many of
// total bytes are read; a total of -1 is unknown.
func (c *Console) Progress(total int64, done func() int64) (stop func()) {
	if c.quiet || !IsTerminal(c.out) {
		return func() {}
	}
	bar := progressbar.NewOptions64(total, progressbar.OptionSetWriter(c.out), progressbar.OptionSetWidth(24),
		progressbar.OptionShowBytes(true), progressbar.OptionShowCount(), progressbar.OptionUseIECUnits(true),
		progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionClearOnFinish())
	c.mu.Lock()
	defer c.mu.Unlock()
	var next *time.Timer
	next = time.AfterFunc(barDelay, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if next != nil {
			c.bar = bar
			_ = bar.Set64(done()) // a file that has grown takes it past its end, which is harmless
			next.Reset(barRefresh)
		}
	})
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.bar != nil {
			_ = c.bar.Clear()
		}
		c.bar, next = nil, nil
	}
}
