package interop

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/compat/javabitmap"
	"github.com/bloomgate/bloomgate/internal/settest"
)

func testSpring(t *testing.T, addrs []string) {
	p := newJars.use(t, "SpringPeer")
	client := connect(p, addrs)
	for serializer, wrong := range map[javabitmap.KeySerializer]javabitmap.KeySerializer{
		javabitmap.StringSerializer: javabitmap.JDKSerializer,
		javabitmap.JDKSerializer:    javabitmap.StringSerializer,
	} {
		t.Run(string(serializer), func(t *testing.T) { testBitmap(p.in(t), client, serializer, wrong) })
	}
}

// testBitmap has each side make a bitmap of the same keys, and then use the other's.
func testBitmap(p peer, client redis.UniversalClient, serializer, wrong javabitmap.KeySerializer) {
	t, ctx := p.t, p.t.Context()
	byJava, byGo := "{白名单😀}\x00java", "{白名单😀}\x00go"
	members := slices.Concat(texts().members, []string{"user:Aa", "user:BB", "Aa", strconv.Itoa(-1 << 31)})
	others := append(texts().others, "BB")

	p.call("open", word(byJava), serializer)
	addedInJava := each(p, "add", members)
	if _, err := javabitmap.Open(ctx, client, byJava, wrong); !errors.Is(err, bloomgate.ErrNotReady) {
		t.Errorf("under the wrong serializer Open gives error %v", err)
	}
	ours, created, err := javabitmap.TryInit(ctx, client, byGo, serializer)
	if err != nil || !created {
		t.Fatalf("TryInit gives created=%v and error %v", created, err)
	}
	same(t, "add", members, must(ours.Add(ctx, members...)), addedInJava)

	// Each has nearly 256 MiB, too much to compare. They are the same if neither has more bits than
	// its adds reported, and each side finds every member in the other's.
	a, b := serializer.Key(byJava), serializer.Key(byGo)
	defer client.Del(ctx, a, b)
	for _, key := range []string{a, b} {
		if got, want := must(client.BitCount(ctx, key, nil).Result()), settest.Count(addedInJava); got != int64(want) {
			t.Errorf("%q has %d bits set, want %d", key, got, want)
		}
	}
	if must(client.StrLen(ctx, a).Result()) != must(client.StrLen(ctx, b).Result()) {
		t.Error("the bitmaps differ in length")
	}

	theirs := must(javabitmap.Open(ctx, client, byJava, serializer))
	allFound(t, "Go", members, must(theirs.Has(ctx, members...)))
	p.call("open", word(byGo), serializer)
	allFound(t, "Java", members, each(p, "has", members))
	positives := must(theirs.Has(ctx, others...))
	same(t, "false positives", others, positives, each(p, "has", others))
	if !slices.Contains(positives, true) {
		t.Error(`"BB" is no false positive of "Aa"`)
	}

	const noAbsoluteValue = "polygenelubricants"
	if _, err := p.try("add", word(noAbsoluteValue)); err == nil || !strings.Contains(err.Error(), "bit offset") {
		t.Errorf("Java's add of a key with no offset gives error %v", err)
	}
	allFound(t, "Go", []string{noAbsoluteValue}, must(ours.Has(ctx, noAbsoluteValue)))

	keys := make([]string, 900)
	for i := range keys {
		keys[i] = fmt.Sprint("会员😀", i)
	}
	if twice := writeAtOnce(p, ours, keys); twice > 0 {
		t.Errorf("both sides were told that they added the same %d keys", twice)
	}
}
