package httpapi

import (
	"cmp"
	"errors"
	"mime"
	"net/url"
	"slices"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/units"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/httpwire"
)

// described is a filter in a reply. In a list, one that cannot answer has a problem in place of its figures.
type described struct {
	Name string `json:"name"`
	*httpwire.Info
	Traffic map[string]uint64 `json:"traffic,omitempty"`
	Problem *httpwire.Problem `json:"problem,omitempty"`
	Source  *httpwire.Source  `json:"source,omitempty"`
}

// source is nil unless the filter is declared.
func (c *call) source(name string) *httpwire.Source {
	if f := c.Store.Declared(name); f != nil {
		return new(f.Source())
	}
	return nil
}

func (c *call) describe(name string, fresh bool) (described, error) {
	r, err := c.Store.Report(c.ctx, name, fresh)
	if err != nil {
		_, p := problemOf(c.r, err)
		return described{Name: name, Problem: p, Source: c.source(name)}, err
	}
	return described{Name: name, Info: new(httpwire.InfoOf(r.Info)), Traffic: r.Traffic, Source: c.source(name)}, nil
}

func (c *call) info() (any, error)  { return c.describe(c.name, true) }
func (c *call) trust() (any, error) { return nil, c.Store.Trust(c.ctx, c.name) }
func (c *call) drop() (any, error)  { return nil, c.Store.Drop(c.ctx, c.name) }

func (c *call) status() (any, error) {
	s, err := c.Store.Status(c.ctx, c.name)
	if err != nil {
		return nil, err
	}
	status := httpwire.StatusOf(s.Spec)
	status.Bytes, status.Added, status.Rebuilding, status.Expires = s.Bytes, s.Added, s.Rebuilding, s.Expires
	if status.Source = c.source(c.name); s.Problem != nil {
		_, status.Problem = problemOf(c.r, s.Problem)
	}
	return status, nil
}

func (c *call) rebuild() (any, error) {
	var maxShrink *float64
	query := c.query()
	query.take("max_shrink", func(text string) error {
		maxShrink = new(float64)
		return (*units.Share)(maxShrink).Set(text)
	})
	if err := query.done(); err != nil {
		return nil, err
	}
	f := c.Store.Declared(c.name)
	if f == nil {
		_, err := c.Store.Status(c.ctx, c.name)
		return nil, cmp.Or(err, errNoSource)
	} else if err := f.Rebuild(c.ctx, maxShrink); err != nil {
		return nil, err
	}
	return c.info()
}

const defaultPage, maxPage = 100, 1000

func (c *call) list() (any, error) {
	query := c.query()
	after, limit := query.text("after"), units.Count(defaultPage)
	query.take("limit", limit.Set)
	if err := query.done(); err != nil {
		return nil, err
	} else if limit < 1 || limit > maxPage {
		return nil, invalidf("limit is from 1 to %d", maxPage)
	}
	names, err := c.Store.Names(c.ctx)
	if err != nil {
		return nil, err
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
	return page, nil
}

// firstCapacity is where a filter starts that was given none. It grows from there.
const firstCapacity = 10_000

func (c *call) createFrom(r store.Recipe) error {
	spec, err := r.Spec(nil)
	switch {
	case err != nil:
		return err
	case r.Capacity == nil && !spec.Grow:
		return errs.About("capacity", invalidf("a filter that does not grow needs a capacity"))
	case r.Capacity == nil:
		spec.Capacity = firstCapacity
	}
	return c.Store.Create(c.ctx, c.name, store.Settings{Spec: spec})
}

func (c *call) create() (any, error) {
	fields, err := c.object()
	if err != nil {
		return nil, err
	}
	given := settingsOf(fields)
	c.name = given.text("name")
	r := given.recipe()
	if err := given.done(); err != nil {
		return nil, err
	}
	if err := c.createFrom(r); err != nil {
		return nil, err
	}
	c.w.Header().Set("Location", "/v1/filters/"+url.PathEscape(c.name))
	return c.info()
}

func (c *call) exportFile() (any, error) {
	if err := c.room.Await(c.ctx, fileBytes); err != nil {
		return nil, err
	}
	c.w.Header().Set("Content-Type", "application/octet-stream")
	c.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": url.PathEscape(c.name) + ".bloom"}))
	return nil, c.Store.Export(c.ctx, c.name, c.w)
}

func (c *call) importFile() (any, error) {
	query := c.query()
	r := query.replacement()
	r.KeepAll = query.on("keep_all")
	if err := query.done(); err != nil {
		return nil, err
	}
	file, err := c.upload()
	if err != nil {
		return nil, err
	}
	r.Whole = store.WholeFrom(file)
	if err := c.Store.Replace(c.ctx, c.name, r); err != nil {
		return nil, err
	}
	return c.info()
}

func (c *call) plan() (any, error) {
	query := c.query()
	r := query.recipe()
	if err := query.done(); err != nil {
		return nil, err
	} else if r.Capacity == nil || *r.Capacity == 0 {
		return nil, errs.About("capacity", invalidf("a plan needs a capacity, of 1 or more"))
	}
	spec, err := r.Spec(nil)
	if err != nil {
		return nil, err
	}
	info, err := spec.Plan(spec.Capacity)
	if err != nil {
		return nil, errs.About("capacity", invalidf("%v", err))
	}
	return httpwire.InfoOf(bloomgate.Info(info)), nil
}
