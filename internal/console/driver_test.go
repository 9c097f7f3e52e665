//go:build browser

package console_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"leveret.example/leveret/internal/node"
)

const patience = 20 * time.Second

// tab is Chromium with the console of a broker of its own.
type tab struct {
	*testing.T
	ctx context.Context
	url string
}

func (b tab) check(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func open(t *testing.T) tab {
	b := tab{T: t}
	broker, err := node.Start(node.Config{HTTPAddress: "127.0.0.1:0", DataDir: t.TempDir(), Shards: 2, Logger: slog.New(slog.DiscardHandler)})
	b.check(err)
	t.Cleanup(func() { b.check(broker.Stop()) })
	return openAt(t, broker)
}

func openAt(t *testing.T, broker *node.Node) tab {
	b := tab{T: t}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU, chromedp.WindowSize(1400, 1000),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	browser, quit := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(quit)
	ctx, closeTab := chromedp.NewContext(browser)
	b.ctx, b.url = ctx, "http://"+broker.HTTPAddress()

	// Any exception or breach of the content policy fails the test. Refused requests are not faults.
	messages, watched := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(watched)
		for message, err := range messages {
			if err == nil && (message.IsException() || message.Source == "security") {
				t.Errorf("the browser reported: %v", message)
			}
		}
	}()
	t.Cleanup(func() { closeTab(); <-watched })
	b.do(chromedp.Navigate(b.url))
	return b
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	b.check(chromedp.Do(b.ctx, steps...))
}

// api sets the scene, as guest.
func (b tab) api(method, path, body string) {
	b.Helper()
	request, err := http.NewRequest(method, b.url+"/api/"+path, strings.NewReader(body))
	b.check(err)
	request.SetBasicAuth("guest", "guest")
	response, err := http.DefaultClient.Do(request)
	b.check(err)
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		b.Fatalf("%s %s: %s", method, path, response.Status)
	}
}

func quoted(text string) string {
	literal, _ := json.Marshal(text)
	return string(literal)
}

// await waits for a script to be true. Each %s is a string literal.
func (b tab) await(script string, texts ...string) {
	b.Helper()
	var literals []any
	for _, text := range texts {
		literals = append(literals, quoted(text))
	}
	script = fmt.Sprintf(script, literals...)
	poll := chromedp.Poll[bool]("!!("+script+")", chromedp.WithPollingInterval(20*time.Millisecond), chromedp.WithPollingTimeout(patience))
	if _, err := chromedp.Run(b.ctx, poll); err != nil {
		page, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText"))
		b.Fatalf("%s: %v\nThe page says:\n%.1500s", script, err, page)
	}
}

func (b tab) sees(text string) {
	b.Helper()
	b.await(`document.body.innerText.includes(%s)`, text)
}

// press clicks the first link or button with this label, within the dialog if one is open.
func (b tab) press(label string) {
	b.Helper()
	b.await(`[...(document.querySelector('dialog[open]') ?? document).querySelectorAll('a, button')]
		.find((control) => control.textContent === %s && !control.click())`, label)
}

func (b tab) visit(section string) {
	b.Helper()
	b.press(section)
	b.await(`document.querySelector('h1').textContent === %s`, section)
}

// fill takes the names and values of fields in turn.
func (b tab) fill(fields ...string) {
	b.Helper()
	for i := 0; i < len(fields); i += 2 {
		b.await(`document.querySelector('form [name=' + %s + ']').value = %s`, fields[i], fields[i+1])
	}
}

// submit opens a dialog, fills it in and waits for it to succeed.
func (b tab) submit(opener, action string, fields ...string) {
	b.Helper()
	b.press(opener)
	b.fill(fields...)
	b.press(action)
	b.await(`!document.querySelector('dialog')`)
}

// logIn uses only the keyboard.
func (b tab) logIn(user, password string) {
	b.Helper()
	b.await(`document.activeElement.name === 'username'`)
	b.do(chromedp.KeyEvent(user + "\t" + password + "\r"))
}
