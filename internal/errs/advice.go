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

// About names the option that err is about, for a form to point at. It adds no words.
func About(name string, err error) error {
	if err == nil {
		return nil
	}
	return Advise(err, "", Option{Name: name})
}

// Subject is the name of the option that is nearest to an error's cause, or "".
func Subject(err error) (name string) {
	for a, ok := errors.AsType[*advised](err); ok; a, ok = errors.AsType[*advised](a.error) {
		if len(a.options) > 0 {
			name = a.options[0].Name
		}
	}
	return name
}

// Message is an error's text and then its advice, with each option as write has it.
func Message(err error, write func(Option) string) string {
	text := err.Error()
	for a, ok := errors.AsType[*advised](err); ok; a, ok = errors.AsType[*advised](a.error) {
		if a.format == "" {
			continue
		}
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
