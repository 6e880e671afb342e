package errs

import (
	"errors"
	"fmt"
)

// An Option is a setting that the user can give, by its flag's name. A switch has no Value.
type Option struct{ Name, Value string }

// advised is an error and what to do about it.
type advised struct {
	error
	format  string
	options []Option
}

func (a *advised) Unwrap() error { return a.error }

// Advise adds what would mend err, with a %s for each option. The advice is no part of the
// error's text: a flag, a query parameter and a Go field are written differently.
func Advise(err error, format string, options ...Option) error {
	return &advised{err, format, options}
}

// Message is an error's text and then its advice, with each option as write has it.
func Message(err error, write func(Option) string) string {
	text := err.Error()
	for a, ok := errors.AsType[*advised](err); ok; a, ok = errors.AsType[*advised](a.error) {
		options := make([]any, len(a.options))
		for i, option := range a.options {
			options[i] = write(option)
		}
		text += "; " + fmt.Sprintf(a.format, options...)
	}
	return text
}

// AsFlag writes an option for the command line.
func AsFlag(o Option) string {
	switch o.Value {
	case "":
		return "--" + o.Name
	case "false": // a switch takes no argument
		return "--" + o.Name + "=false"
	}
	return "--" + o.Name + " " + o.Value
}
