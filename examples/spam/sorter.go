package main

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/blocklist"
)

type sorter struct {
	spamDir, goodDir, junkDir string
	options                   blocklist.SpamOptions
}

// learn takes the good mail last, so that its features count for nothing even if spam has them too.
func (s sorter) learn(ctx context.Context) (*blocklist.Spam, error) {
	set, err := bloomgate.NewSet(bloomgate.Config{Capacity: 10_000, Rate: 1e-9, Grow: true})
	if err != nil {
		return nil, err
	}
	list, err := blocklist.New(ctx, set, blocklist.Options{})
	if err != nil {
		return nil, err
	}
	spam, err := blocklist.NewSpam(list, s.options)
	if err != nil {
		return nil, err
	}
	samples := 0
	err = eachMessage(s.spamDir, func(_ string, m blocklist.Message) error {
		samples++
		return spam.Learn(ctx, m)
	})
	switch {
	case err != nil:
		return nil, err
	case samples == 0:
		return nil, fmt.Errorf("%s holds no messages to learn from", s.spamDir)
	case s.goodDir == "":
		return spam, nil
	}
	return spam, eachMessage(s.goodDir, func(_ string, m blocklist.Message) error {
		features, err := spam.Features(m)
		if err != nil {
			return err
		}
		return list.Remove(features...)
	})
}

func (s sorter) sort(ctx context.Context, mailbox string) error {
	spam, err := s.learn(ctx)
	if err != nil {
		return err
	}
	return eachMessage(mailbox, func(name string, m blocklist.Message) error {
		verdict, err := spam.Check(ctx, m)
		if err != nil {
			return err
		}
		if !verdict.Blocked {
			fmt.Printf("good  %s\n", name)
			return nil
		}
		fmt.Printf("spam  %s  %s\n", name, verdict.Rule)
		if s.junkDir == "" {
			return nil
		}
		return move(filepath.Join(mailbox, name), filepath.Join(s.junkDir, name))
	})
}
