package httpapi

import (
	"errors"
	"mime"
	"net/http"
	"net/url"
	"slices"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/units"
	"github.com/bloomgate/bloomgate/internal/httpwire"
)

// described is a filter in a reply. In a list, one that cannot answer has a problem and nothing else.
type described struct {
	Name string `json:"name"`
	*httpwire.Info
	Traffic *traffic          `json:"traffic,omitempty"`
	Problem *httpwire.Problem `json:"problem,omitempty"`
}

type traffic struct {
	Maybe        uint64 `json:"maybe"`
	No           uint64 `json:"no"`
	Added        uint64 `json:"added"`
	AlreadyThere uint64 `json:"already_there"`
	Removed      uint64 `json:"removed"`
	NotThere     uint64 `json:"not_there"`
}

func (c *call) describe(name string, fresh bool) (described, error) {
	r, err := c.Store.Report(c.ctx, name, fresh)
	if err != nil {
		_, p := problemOf(c.r, err)
		return described{Name: name, Problem: p}, err
	}
	t := r.Traffic
	return described{
		Name: name, Info: new(httpwire.InfoOf(r.Info)),
		Traffic: &traffic{t.Checks.True, t.Checks.False, t.Adds.True, t.Adds.False, t.Removes.True, t.Removes.False},
	}, nil
}

func (c *call) info() error {
	filter, err := c.describe(c.name, true)
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, filter)
}

func (c *call) status() error {
	s, err := c.Store.Status(c.ctx, c.name)
	if err != nil {
		return err
	}
	status := httpwire.StatusOf(s.Spec)
	status.Bytes, status.Added, status.Rebuilding, status.Expires = s.Bytes, s.Added, s.Rebuilding, s.Expires
	if s.Problem != nil {
		_, status.Problem = problemOf(c.r, s.Problem)
	}
	return c.reply(http.StatusOK, status)
}

func (c *call) trust() error {
	if err := c.Store.Trust(c.ctx, c.name); err != nil {
		return err
	}
	return c.reply(http.StatusNoContent, nil)
}

const defaultPage, maxPage = 100, 1000

func (c *call) list() error {
	query := c.query()
	after, limit := query.text("after"), units.Count(defaultPage)
	query.take("limit", limit.Set)
	if err := query.done(); err != nil {
		return err
	} else if limit < 1 || limit > maxPage {
		return invalidf("limit is from 1 to %d", maxPage)
	}
	names, err := c.Store.Names(c.ctx)
	if err != nil {
		return err
	}
	page := struct {
		Filters []described `json:"filters"`
		Total   int         `json:"total"`
		Next    string      `json:"next,omitempty"`
	}{Filters: []described{}, Total: len(names)}
	if names = slices.DeleteFunc(names, func(name string) bool { return name <= after }); len(names) > int(limit) {
		names, page.Next = names[:limit], names[limit-1]
	}
	for _, name := range names {
		if filter, err := c.describe(name, false); !errors.Is(err, store.ErrNotFound) {
			page.Filters = append(page.Filters, filter)
		}
	}
	return c.reply(http.StatusOK, page)
}

// firstCapacity is where a filter starts that was given none. It grows from there.
const firstCapacity = 10_000

func (c *call) createFrom(r store.Recipe) error {
	spec, err := r.Spec(nil)
	switch {
	case err != nil:
		return err
	case r.Capacity == nil && !spec.Grow:
		return invalidf("a filter that does not grow needs a capacity")
	case r.Capacity == nil:
		spec.Capacity = firstCapacity
	}
	return c.Store.Create(c.ctx, c.name, store.Settings{Spec: spec})
}

func (c *call) create() error {
	fields, err := c.object()
	if err != nil {
		return err
	}
	given := settingsOf(fields)
	c.name = given.text("name")
	r := given.recipe()
	if err := given.done(); err != nil {
		return err
	}
	if err := c.createFrom(r); err != nil {
		// Whoever is told that the filter exists may rely on that.
		return errors.Join(err, c.Store.Commit())
	}
	c.w.Header().Set("Location", "/v1/filters/"+url.PathEscape(c.name))
	return c.commitAndDescribe(http.StatusCreated)
}

func (c *call) commitAndDescribe(code int) error {
	filter, err := c.describe(c.name, true)
	if err != nil {
		return err
	}
	return c.commitAndReply(code, filter)
}

func (c *call) drop() error {
	if err := c.Store.Drop(c.ctx, c.name); err != nil {
		return err
	}
	return c.commitAndReply(http.StatusNoContent, nil)
}

func (c *call) exportFile() error {
	c.w.Header().Set("Content-Type", "application/octet-stream")
	c.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": url.PathEscape(c.name) + ".bloom"}))
	return c.Store.Export(c.ctx, c.name, c.w)
}

func (c *call) importFile() error {
	query := c.query()
	r := query.replacement()
	r.KeepAll = query.on("keep_all")
	if err := query.done(); err != nil {
		return err
	}
	file, err := c.upload()
	if err != nil {
		return err
	}
	r.Whole = store.WholeFrom(file)
	if err := c.Store.Replace(c.ctx, c.name, r); err != nil {
		return err
	}
	return c.commitAndDescribe(http.StatusOK)
}

func (c *call) plan() error {
	query := c.query()
	r := query.recipe()
	if err := query.done(); err != nil {
		return err
	} else if r.Capacity == nil {
		return invalidf("a plan needs a capacity")
	}
	spec, err := r.Spec(nil)
	if err != nil {
		return err
	}
	info, err := spec.Plan(spec.Capacity)
	if err != nil {
		return invalidf("%v", err)
	}
	return c.reply(http.StatusOK, httpwire.InfoOf(bloomgate.Info(info)))
}
