package blocklist_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/mail"
	"strings"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/blocklist"
	"github.com/bloomgate/bloomgate/normalize"
)

func Example() {
	ctx := context.Background()
	set, err := bloomgate.NewSet(bloomgate.Config{Capacity: 100_000, Rate: 1e-9, Scheme: normalize.IP})
	if err != nil {
		log.Fatal(err)
	}
	list, err := blocklist.New(ctx, set, blocklist.Options{Allow: []string{"192.0.2.0/28"}})
	if err != nil {
		log.Fatal(err)
	}
	if err := list.Add(ctx, "192.0.2.0/24", "2001:db8::/32"); err != nil {
		log.Fatal(err)
	}
	for _, client := range []string{"192.0.2.77:50412", "192.0.2.7", "198.51.100.1"} {
		verdict, err := list.Check(ctx, client)
		if err != nil {
			log.Print(err) // the verdict still says what to do
		}
		fmt.Printf("%v, %s %q\n", verdict.Blocked, verdict.Reason, verdict.Rule)
	}
	// Output:
	// true, listed "192.0.2.0/24"
	// false, allowed "192.0.2.0/28"
	// false, not listed ""
}

func ExampleOptions_confirm() {
	ctx := context.Background()
	set, table := newSet(normalize.Email, "@spam.example"), map[string]bool{"@spam.example": true}

	list, err := blocklist.New(ctx, set, blocklist.Options{
		Confirm: func(_ context.Context, spellings []string) (entry string, err error) {
			for _, spelling := range spellings { // win@spam.example, @spam.example
				if table[spelling] {
					return spelling, nil
				}
			}
			return "", nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	verdict, _ := list.Check(ctx, "Prizes <WIN@spam.example>")
	fmt.Println(verdict.Reason, verdict.Rule)
	// Output: confirmed @spam.example
}

func ExampleList_Reload() {
	ctx := context.Background()
	list := newList(newSet(normalize.Domain, "a.example", "b.example", "c.example"), blocklist.Options{})
	download := func(context.Context) ([]string, error) { return []string{"a.example"}, nil }

	err := list.Reload(ctx, func(ctx context.Context, add func(entries ...string) error) error {
		entries, err := download(ctx) // in here, or it would lack what is reported before the reload begins
		if err != nil {
			return err
		}
		return add(entries...)
	})
	if errors.Is(err, blocklist.ErrShrunk) {
		fmt.Println(err)
	}
	// Output: rebuilding: the list has shrunk from about 3 entries to 1: nothing was replaced; check the feed, or raise Options.MaxShrink
}

func ExampleSpam() {
	ctx := context.Background()
	list := newList(newSet(""), blocklist.Options{})

	spam, err := blocklist.NewSpam(list, blocklist.SpamOptions{Region: "CN"})
	if err != nil {
		log.Fatal(err)
	}
	sms := blocklist.Message{Sender: "138 0013 8000", Body: "Claim your free cruise before Friday"}
	if err := spam.Learn(ctx, sms); err != nil {
		log.Fatal(err)
	}
	parsed, err := mail.ReadMessage(strings.NewReader("From: x@example.com\n\nCLAIM your F R E E cruise\nbefore Friday!"))
	if err != nil {
		log.Fatal(err)
	}
	received, _ := blocklist.ReadMail(parsed) // with an error, it is what could be read
	verdict, err := spam.Check(ctx, received)
	fmt.Println(verdict.Blocked, verdict.Rule, err)
	// Output: true body:claimyourfreecruisebeforefriday <nil>
}
