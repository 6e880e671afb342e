package server

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/bloomgate/bloomgate/internal/httpwire"
)

func TestAPreviewSpellsAsABuildWould(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.expect("PUT /v1/filters/p/keys?scheme=phone&region=CN", "13900139000\n", 200)
	s.expect("POST /v1/preview?filter=p&column=mobile", "name,mobile\nAda,138 0013 8000\n", 200,
		`{"keys":[{"line":2,"key":"138 0013 8000","spelling":"+8613800138000"}]}`)
	s.expect("POST /v1/preview?filter=new&scheme=ip", "10.0.0.1-10.0.0.2\n", 200, `"spelling":"10.0.0.1`, `"spelling":"10.0.0.2`)
	s.expect("POST /v1/preview", "", 200, `{"keys":[]}`)
	if long := s.expect("POST /v1/preview", strings.Repeat("x", 1<<20)+"\n", 200, "x…"); len(long) > 3<<10 {
		t.Errorf("the preview of a long line has %d bytes", len(long))
	}
	if cut := s.expect("POST /v1/preview?scheme=email", lines("a@example.c", 50)+"a@", 200); strings.Count(cut, `"line"`) != 10 {
		t.Errorf("the preview of a list's start is %s", cut)
	}
	s.expect("POST /v1/filters/p/check", `{"key": "13800138000"}`, 200, "false")
	s.expect("GET /v1/filters", "", 200, `"total":1`)
}

func TestAProblemNamesWhatItIsAbout(t *testing.T) {
	t.Parallel()
	s := start(t)
	const build = "PUT /v1/filters/f/keys?"
	for _, c := range []struct {
		line, body string
		want       httpwire.Problem
	}{
		{"GET /v1/plan?capacity=0", "", httpwire.Problem{Parameter: "capacity"}},
		{"GET /v1/plan?capacity=many", "", httpwire.Problem{Parameter: "capacity"}},
		{"GET /v1/plan?capacity=1&rate=2", "", httpwire.Problem{Parameter: "rate"}},
		{"PUT /v1/filters/a%09b/keys", "a\n", httpwire.Problem{Parameter: "name"}},
		{build + "scheme=email", "a@example.com\nnobody\n", httpwire.Problem{Parameter: "skip_invalid", Line: 2}},
		{build + "scheme=phone", "13800138000\n", httpwire.Problem{Parameter: "region", Line: 1}},
		{build + "scheme=text", "\xd5\xc5\xc8\xfd\n", httpwire.Problem{Parameter: "encoding", Line: 1}},
		{build + "column=c", "a,b\n1,2\n", httpwire.Problem{Parameter: "column"}},
		{build, "id, name\n1, Ada\n2, Bob\n", httpwire.Problem{Parameter: "column", Columns: []string{"id", "name"}, Headed: true}},
		{build + "filename=a.csv", "Ada Lee, Rome\nBob Ray, Oslo\n", httpwire.Problem{Parameter: "column", Columns: []string{"Ada Lee", "Rome"}}},
		{build, `{"id": 1}` + "\n", httpwire.Problem{Parameter: "column", Columns: []string{"id"}, Headed: true}},
	} {
		var got httpwire.Problem
		must(0, json.Unmarshal([]byte(s.expect(c.line, c.body, 400)), &got))
		if c.want.Code, c.want.Message = got.Code, got.Message; !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s %q: got %#v", c.line, c.body, got)
		}
	}
}
