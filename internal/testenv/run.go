package testenv

import (
	"errors"
	"fmt"
	"slices"
	"testing"
)

// Run lets a program that is no test start servers. They stop when body returns.
func Run(body func(t testing.TB) error) (err error) {
	p := new(program)
	defer func() {
		for _, cleanup := range slices.Backward(p.cleanups) {
			cleanup()
		}
		if p.err != nil {
			_, err = recover(), p.err
		}
	}()
	return body(p)
}

// program has those methods of a test that the servers use.
type program struct {
	testing.TB
	cleanups []func()
	err      error
}

func (p *program) Helper()                           {}
func (p *program) Cleanup(f func())                  { p.cleanups = append(p.cleanups, f) }
func (p *program) Fatalf(format string, args ...any) { p.Fatal(fmt.Sprintf(format, args...)) }
func (p *program) Skipf(format string, args ...any)  { p.Fatalf(format, args...) }

func (p *program) Fatal(args ...any) {
	p.err = errors.New(fmt.Sprint(args...))
	panic(p.err)
}
