package blocklist

import (
	"errors"
	"fmt"
	"io"
	"net/mail"
	"slices"
	"strings"

	"github.com/emersion/go-message"
	_ "github.com/emersion/go-message/charset" // every charset that mail is sent in
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/bloomgate/bloomgate/internal/scheme"
)

// Message is what [Spam] looks at. [ReadMail] makes one of a mail; for an SMS, give Sender and Body.
type Message struct {
	Sender     string // a mail address, a phone number or an SMS sender's name
	Recipients []string
	Subject    string
	Body       string
}

// The most of a mail that is read.
const (
	maxText  = 1 << 20 // bytes of plain text, and of HTML
	maxParts = 100
)

var errEnough = errors.New("enough parts")

// ReadMail decodes a mail: its From, To and Cc addresses, its subject, and the text that a reader
// would see, which is that of its HTML if it has any. It leaves out the address of the mailing list
// that the mail came through, attachments, and text past the first megabyte or the first 100 parts.
// It consumes m.Body.
//
// Spam is often malformed. With an error, the Message holds all that could be read, and is still
// worth checking.
func ReadMail(m *mail.Message) (Message, error) {
	header := message.HeaderFromMap(m.Header)
	subject, subjectErr := header.Text("Subject")
	body, bodyErr := readBody(header, m.Body)
	read := Message{Subject: subject, Body: body, Recipients: append(addresses(m, "To"), addresses(m, "Cc")...)}
	// A mailing list is no decoy: its good mail is addressed the same way.
	post := strings.ToLower(m.Header.Get("List-Post"))
	read.Recipients = slices.DeleteFunc(read.Recipients, func(to string) bool {
		return strings.Contains(post, "mailto:"+strings.ToLower(to))
	})
	if from := addresses(m, "From"); len(from) > 0 {
		read.Sender = from[0]
	}
	if err := errors.Join(subjectErr, bodyErr); err != nil {
		return read, fmt.Errorf("the mail could be read only in part: %w", err)
	}
	return read, nil
}

// addresses gives a header that is no address list as it is, for the email scheme is more lenient.
func addresses(m *mail.Message, name string) (all []string) {
	for _, value := range m.Header[name] {
		list, err := scheme.AnyName.ParseList(value)
		if err != nil && value != "" {
			all = append(all, value)
		}
		for _, address := range list {
			bare := (&mail.Address{Address: address.Address}).String() // which quotes it again if need be
			all = append(all, bare[1:len(bare)-1])
		}
	}
	return all
}

func readBody(header message.Header, body io.Reader) (string, error) {
	var plain, markup strings.Builder
	root, problem := message.New(header, body) // it is readable even with an error
	parts := 0
	err := root.Walk(func(_ []int, part *message.Entity, err error) error {
		if parts++; parts > maxParts {
			return errEnough
		}
		kind, _, _ := part.Header.ContentType()
		disposition, _, _ := part.Header.ContentDisposition()
		text := &plain
		switch kind = strings.ToLower(kind); { // a malformed type comes back whole
		case disposition == "attachment":
			return nil
		case strings.HasPrefix(kind, "text/html"):
			text = &markup
		case !strings.HasPrefix(kind, "text/plain"):
			return nil
		}
		_, readErr := io.Copy(text, io.LimitReader(part.Body, int64(maxText-text.Len())))
		problem = errors.Join(problem, err, readErr)
		return nil
	})
	if !errors.Is(err, errEnough) {
		problem = errors.Join(problem, err)
	}
	// The plain twin of an HTML mail is often a mailer's boilerplate, which innocent mail shares.
	if markup.Len() > 0 {
		return visibleText(markup.String()), problem
	}
	return plain.String(), problem
}

func visibleText(markup string) string {
	var text strings.Builder
	tokens := html.NewTokenizer(strings.NewReader(markup))
	for hidden := false; tokens.Next() != html.ErrorToken; {
		token := tokens.Token()
		if token.Type == html.TextToken && !hidden {
			text.WriteString(token.Data)
			text.WriteByte(' ')
		}
		hidden = token.Type == html.StartTagToken &&
			(token.DataAtom == atom.Style || token.DataAtom == atom.Script || token.DataAtom == atom.Title)
	}
	return text.String()
}
