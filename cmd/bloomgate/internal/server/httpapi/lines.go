package httpapi

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/buildflags"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/httpwire"
	"github.com/bloomgate/bloomgate/internal/keyreader"
	"github.com/bloomgate/bloomgate/internal/spell"
)

// Bulk keys come as the body itself, in any form that the command line reads from a file.

const (
	// maxHeld is the largest workbook or zstd window.
	maxHeld = 16 << 20
	// fileBytes is what reading or writing a filter file takes: a shard, and its checksums.
	fileBytes = 5 << 18
)

// upload is a body that is a filter file.
func (c *call) upload() (io.Reader, error) {
	if err := c.room.Await(c.ctx, fileBytes); err != nil {
		return nil, err
	}
	return c.bulk()
}

func (c *call) bulk() (io.Reader, error) {
	if strings.HasPrefix(c.r.Header.Get("Content-Type"), "multipart/") { // its boundaries would become keys
		return nil, invalidf("send the file itself as the body, as curl's --data-binary @FILE and -T FILE do")
	}
	return c.body(c.MaxUpload)
}

// list is the keys of a body. It leases memory as they come, so a slow one keeps little from others.
type list struct {
	feed.Input
	framed  io.Reader // nil for a key file
	rejects *rejects  // nil unless the reply is to have them
}

// openList reads the settings of a list, which are the last of the query's. It completes the
// recipe of the filter that the list is for, unless that is nil.
func (c *call) openList(query *settings, recipe *store.Recipe) (*list, error) {
	l := &list{Input: feed.Input{Options: keyreader.Options{
		MaxBytes: c.MaxUpload, MaxHeld: maxHeld, Room: c.room.Rooms(c.ctx), PassedSheet: func(string) { c.skippedSheets.Add(1) },
	}}}
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	buildflags.Format(flags, &l.Options)
	buildflags.Skipping(flags, &l.Options)
	if query.flags(flags); recipe != nil {
		buildflags.Combination(flags, l.Options, recipe)
	}
	name := cmp.Or(query.text("filename"), "body") // one such as a.csv helps to tell a table from a list
	if err := query.done(); err != nil {
		return nil, err
	} else if err := l.Options.Validate(); err != nil {
		return nil, store.Invalid(err)
	}
	body, err := c.bulk()
	if c.framed() {
		l.framed = body
	} else if c.r.Header.Get("Content-Type") == "application/x-www-form-urlencoded" {
		body = withLineEnds(body)
	}
	l.Files = []keyreader.Input{keyreader.Reader(name, body)}
	return l, err
}

// each takes the keys through use. Whatever fails, other than use, is the list's fault.
func (l *list) each(ctx context.Context, speller spell.Speller, spelling spell.Use, use feed.Step) error {
	if l.framed != nil {
		return l.eachFramed(speller, spelling, use)
	}
	var own error
	err := l.Each(ctx, speller, spelling, func(b *feed.Batch) error {
		own = use(b)
		return own
	})
	if err != nil && own == nil {
		return blame(err)
	}
	return err
}

func (l *list) eachFramed(speller spell.Speller, spelling spell.Use, use feed.Step) error {
	room, b := l.Options.Room(), new(feed.Batch)
	defer room.End()
	digestRoom := l.Options.Room()
	defer digestRoom.End()
	for body := bufio.NewReaderSize(l.framed, paceBytes); ; {
		keys, err := readFramed(body, 1<<12, 1<<20, room)
		if err != nil || len(keys) == 0 {
			return err
		}
		for len(keys) > 0 {
			b.Room = digestRoom
			if keys, err = b.SpellSome(speller, spelling, keys); err != nil {
				return err
			}
			b.Room = nil
			if err := use(b); err != nil {
				return err
			}
		}
	}
}

// source is the list as a feed.Source.
func (l *list) source(ctx context.Context, speller spell.Speller, use feed.Step) error {
	return l.each(ctx, speller, spell.ToStore, use)
}

// withLineEnds fails at the end of a body that has none. "curl -d @FILE" strips them, and would
// make one key of the whole list. It strips NULs too, which every small compressed file has.
func withLineEnds(body io.Reader) io.Reader {
	var text, ends bool
	return readerFunc(func(p []byte) (int, error) {
		n, err := body.Read(p)
		text, ends = text || n > 0, ends || bytes.ContainsAny(p[:n], "\r\n\x00")
		if errors.Is(err, io.EOF) && text && !ends {
			err = invalidf("the list is a form with no line ends, as curl's -d sends; " +
				"use --data-binary @FILE, and end the last line or give another Content-Type")
		}
		return n, err
	})
}

// sayWhatWasSkipped sets the headers of a reply to a list.
func (c *call) sayWhatWasSkipped(l *list) {
	c.w.Header().Set("Bloomgate-Skipped", strconv.FormatInt(l.Totals.Invalid, 10))
	c.w.Header().Set("Bloomgate-Skipped-Sheets", strconv.FormatInt(c.skippedSheets.Load(), 10))
}

// start opens a list for an operation, and finds how the filter spells keys now.
func (c *call) start(query *settings, run operation) (l *list, speller spell.Speller, err error) {
	if l, err = c.openRejecting(query, nil); err != nil {
		return nil, speller, err
	}
	status, err := c.Store.Status(c.ctx, c.name)
	if err != nil || status.Problem != nil {
		if _, err = run(new(feed.Batch)); err == nil { // an add may make the filter
			status, err = c.Store.Status(c.ctx, c.name)
		}
	}
	if err == nil {
		speller, err = status.Spec.Speller()
	}
	return l, speller, err
}

func (c *call) addLines() (any, error) {
	return c.changeByLines(c.query(), "added", c.addCreating, false)
}

func (c *call) removeLines() (any, error) {
	query := c.query()
	skipAbsent := query.on("skip_absent")
	return c.changeByLines(query, "removed", c.removing(skipAbsent), !skipAbsent)
}

// changeByLines runs an operation on a list, as it comes or all at once, and replies with its totals.
func (c *call) changeByLines(query *settings, name string, run operation, atOnce bool) (any, error) {
	l, speller, err := c.start(query, run)
	if err != nil {
		return nil, err
	}
	keys, changed := 0, 0
	step := func(b *feed.Batch) error {
		answers, err := run(b)
		keys, changed = keys+len(answers), changed+block.CountTrue(answers)
		return cmp.Or(err, c.Store.Commit()) // or a long list's records would pile up in memory
	}
	if atOnce {
		err = store.RemoveAll(c.ctx, speller, l.source, c.room, step)
	} else {
		err = l.source(c.ctx, speller, step)
	}
	if err != nil && keys > 0 {
		err = fmt.Errorf("%w; the %d keys before it were %s", err, keys, name)
	}
	return c.totals(l, map[string]any{"keys": keys, name: changed}), err
}

// totals completes a reply to a list with what was skipped.
func (c *call) totals(l *list, reply map[string]any) map[string]any {
	if reply["skipped"], reply["skipped_sheets"] = l.Totals.Invalid, c.skippedSheets.Load(); l.rejects != nil {
		reply["rejects"] = l.rejects
	}
	return reply
}

// checkLines replies only once it has read all: a row that an error kept out would pass for a "no".
func (c *call) checkLines() (any, error) {
	if c.framed() {
		return nil, invalidf("check-lines gives back rows, so it takes a key file")
	}
	query := c.query()
	absent, count := query.on("absent"), query.on("count")
	l, speller, err := c.start(query, c.has)
	if err != nil {
		return nil, err
	} else if l.rejects != nil && !count {
		return nil, invalidf("the reply is the rows, and has no place for rejects; ask for them with count=true")
	}
	l.Options.PrintsRows, l.Options.Checks = true, true
	var (
		rows  [][]byte
		given int
	)
	err = l.each(c.ctx, speller, spell.ToCheck, func(b *feed.Batch) error {
		maybe, err := c.has(b)
		if err != nil {
			return err
		}
		text := l.Checked(b, maybe, absent)
		if given += b.Chunk.RowsGiven; count {
			return nil
		}
		rows = append(rows, append([]byte(b.Chunk.Header), text...))
		return c.room.Await(c.ctx, c.room.Bytes()+uint64(cap(rows[len(rows)-1]))+32)
	})
	if err != nil {
		return nil, err
	}
	if c.sayWhatWasSkipped(l); count {
		return c.totals(l, map[string]any{"keys": l.Totals.Keys, "rows": given}), nil
	}
	c.w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	for _, piece := range rows {
		if _, err := c.w.Write(piece); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func (c *call) build() (any, error) {
	query := c.query()
	r := query.replacement()
	r.Recipe = query.recipe()
	l, err := c.openRejecting(query, &r.Recipe)
	if err != nil {
		return nil, err
	}
	r.Keys = func(ctx context.Context, speller spell.Speller, use feed.Step) error {
		if c.framed() && c.r.ProtoAtLeast(1, 1) {
			c.w.Header().Set(httpwire.KeepingHeader, "true")
			c.w.WriteHeader(http.StatusContinue)
			c.w.Header().Del(httpwire.KeepingHeader)
		}
		digests := 0
		return l.source(ctx, speller, func(b *feed.Batch) error {
			if digests += len(b.Digests); r.Recipe.Capacity == nil {
				if err := c.room.Await(ctx, store.CountingBytes(digests)); err != nil {
					return err
				}
			}
			return use(b)
		})
	}
	if err := c.Store.Replace(c.ctx, c.name, r); err != nil {
		return nil, err
	}
	c.sayWhatWasSkipped(l)
	filter, err := c.describe(c.name, true)
	return struct {
		described
		Rejects *rejects `json:"rejects,omitempty"`
	}{filter, l.rejects}, err
}
