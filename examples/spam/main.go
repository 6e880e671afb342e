// Spam learns from a folder of spam messages and sorts a mailbox.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
)

func main() {
	var s sorter
	flag.StringVar(&s.spamDir, "spam", "", "learn from the spam in this `folder`")
	flag.StringVar(&s.goodDir, "good", "", "never block by what the good mail in this `folder` has")
	flag.StringVar(&s.junkDir, "junk", "", "move spam to this `folder`; without it, only report")
	flag.Func("me", "your own `address` or domain; may be repeated", appendTo(&s.options.Own))
	flag.Func("allow", "a `sender` or domain that is never spam; may be repeated", appendTo(&s.options.Allow))
	flag.Parse()
	if s.spamDir == "" || flag.NArg() != 1 {
		fmt.Fprintln(os.Stderr, "usage: spam --spam FOLDER [FLAGS] MAILBOX")
		flag.PrintDefaults()
		os.Exit(2)
	}
	if err := s.sort(context.Background(), flag.Arg(0)); err != nil {
		fmt.Fprintln(os.Stderr, "spam:", err)
		os.Exit(1)
	}
}

func appendTo(list *[]string) func(string) error {
	return func(value string) error {
		*list = append(*list, value)
		return nil
	}
}
