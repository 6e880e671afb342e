package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/gocolly/colly/v2"

	"github.com/bloomgate/bloomgate/normalize"
)

// site fetches the pages of one host and port, and no others.
type site struct {
	host      string
	collector *colly.Collector
	transport http.Transport // without a proxy
}

type page struct {
	status   int
	redirect bool     // links then has only its target
	links    []string // absolute, and on the site
}

func newSite(start string) (*site, error) {
	key, err := normalize.Key(normalize.URL, start)
	if err != nil {
		return nil, err
	}
	s := &site{host: webHost(key)}
	if s.host == "" {
		return nil, fmt.Errorf("%q is not an http:// or https:// URL", start)
	}
	// The filter replaces colly's own record of visits, which grows in each process's memory.
	s.collector = colly.NewCollector(colly.AllowURLRevisit(), colly.ParseHTTPErrorResponse(), colly.UserAgent("bloomgate-crawler"))
	s.collector.IgnoreRobotsTxt = false
	s.transport.MaxIdleConnsPerHost = 64
	s.collector.WithTransport(s)
	s.collector.SetRedirectHandler(func(_ *http.Request, via []*http.Request) error {
		if via[0].URL.Path == "/robots.txt" && len(via) < 5 {
			return nil
		}
		return http.ErrUseLastResponse // followed here, its target would not pass the filter
	})
	return s, nil
}

// webHost is the host and port of an http or https URL, and otherwise empty.
func webHost(link string) string {
	if u, err := url.Parse(link); err == nil && (u.Scheme == "http" || u.Scheme == "https") {
		return u.Host
	}
	return ""
}

// RoundTrip is the one way out, so that not even a redirect of robots.txt leaves the site.
func (s *site) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Host != s.host {
		return nil, fmt.Errorf("%s is not the site being crawled", request.URL.Host)
	}
	return s.transport.RoundTrip(request)
}

// fetch makes one request. An error, other than robots.txt's refusal, is worth another try.
func (s *site) fetch(ctx context.Context, link string) (p page, err error) {
	found := func(from *colly.Request, href string) {
		if link := from.AbsoluteURL(href); webHost(link) == s.host {
			p.links = append(p.links, link)
		}
	}
	c := s.collector.Clone()
	c.Context = ctx
	c.OnResponse(func(r *colly.Response) {
		p.status, p.redirect = r.StatusCode, r.StatusCode/100 == 3
		if location := r.Headers.Get("Location"); p.redirect && location != "" {
			found(r.Request, location)
		}
	})
	c.OnHTML("a[href]", func(a *colly.HTMLElement) {
		if p.status/100 == 2 {
			found(a.Request, a.Attr("href"))
		}
	})
	if err := c.Visit(link); err != nil {
		return page{}, err
	}
	if p.status >= http.StatusInternalServerError || p.status == http.StatusTooManyRequests {
		return page{}, fmt.Errorf("status %d", p.status)
	}
	return p, nil
}
