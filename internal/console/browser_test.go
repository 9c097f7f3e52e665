//go:build browser

package console_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

func TestAHostileNameStaysTextThroughAMessagesLife(t *testing.T) {
	const name = `<img src=x onerror=alert(1)>"'/%2F#?&`
	b := open(t)
	b.api("PUT", "queues/%2F/dead%E2%80%AE", `{"durable": true}`)
	b.logIn("guest", "guest")
	b.sees("Uptime")
	b.await(`!document.querySelector('nav').textContent.includes('Cluster')`)
	b.visit("Queues")
	b.submit("Add queue", "Add", "name", name)
	b.sees(`dead\u202e`)
	b.press(name)
	b.submit("Bind", "Bind", "source", "amq.topic", "routing_key", "<b>.#")
	b.sees("<b>.#")
	b.await(`!document.body.innerText.includes('Replicas')`)
	b.submit("Publish", "Publish", "payload", "<script>alert(1)</script>")
	b.press("Browse")
	b.sees("<script>alert(1)</script>")
	b.await(`!document.querySelector('main img, main script, main b')`)
	b.submit("Redrive", "Redrive")
	b.sees("Redriven: 0. Skipped: 1.")
	b.submit("Purge", "Purge")
	b.press("Browse")
	b.sees("No ready messages")

	b.api("POST", "exchanges/%2F/amq.topic/publish", `{"routing_key": "<i>", "payload": "", "payload_encoding": "string", "properties": {}}`)
	b.visit("Routing")
	b.sees("<i>")
	b.fill("exchange", "amq.topic", "routing_key", "<b>.x")
	b.press("Explain")
	b.sees("Reaches 1 queue")
	b.press(name)
	b.submit("Delete", "Delete")
	b.await(`document.querySelector('h1').textContent === 'Queues' && document.querySelectorAll('tbody tr').length === 1`)
}

func TestSettingsAreMadeThroughForms(t *testing.T) {
	b := open(t)
	b.logIn("guest", "guest")
	b.visit("Vhosts")
	b.submit("Add vhost", "Add", "name", "shop", "description", "for orders")
	b.sees("for orders")
	b.visit("Users")
	b.submit("Add user", "Save", "name", "ann", "password", "secret", "tags", "policymaker")
	b.submit("Grant", "Save", "user", "ann", "vhost", "shop", "read", "^orders")
	b.sees("^orders")
	b.visit("Exchanges")
	b.submit("Add exchange", "Add", "name", "events")
	b.sees("events")
	b.visit("Links")
	b.submit("Add upstream", "Add", "name", "east", "uri", "amqp://ann:hunter2@127.0.0.1")
	b.sees("amqp://127.0.0.1")
	b.await(`!document.body.innerText.includes('hunter2')`)
	b.visit("Policies")
	b.press("Add policy")
	b.fill("name", "cap", "definition", `{"max-depth": 5}`)
	b.press("Save")
	b.await(`document.querySelector('dialog .problem').textContent.includes('max-depth')`)
	b.fill("definition", `{"max-length": 5}`)
	b.press("Save")
	b.sees("max-length: 5")
}

func TestADeadLetterIsRedrivenAndShovelledOn(t *testing.T) {
	b := open(t)
	b.api("PUT", "queues/%2F/dead", `{}`)
	b.api("PUT", "queues/%2F/done", `{}`)
	b.api("PUT", "queues/%2F/work", `{"arguments": {"x-dead-letter-exchange": "amq.fanout"}}`)
	b.api("POST", "bindings/%2F/e/amq.fanout/q/dead", `{}`)
	b.api("POST", "exchanges/%2F/amq.default/publish", `{"routing_key": "work", "payload": "order 7", "payload_encoding": "string", "properties": {}}`)
	b.api("POST", "queues/%2F/work/get", `{"count": 1, "ackmode": "reject_requeue_false", "encoding": "auto"}`)
	b.logIn("guest", "guest")
	b.visit("Exchanges")
	b.press("amq.fanout")
	b.sees("Exchange in /")
	b.press("dead")
	b.submit("Redrive", "Redrive")
	b.sees("Redriven: 1. Skipped: 0.")

	b.visit("Links")
	b.submit("Add shovel", "Add", "name", "onward", "src-queue", "work", "dest-queue", "done")
	b.sees("running")
	b.visit("Connections")
	b.await(`document.querySelector('tbody a') && !document.querySelector('tbody a').click()`)
	b.sees("Connection of guest to /")
	b.visit("Queues")
	b.press("done")
	b.press("Browse")
	b.sees("order 7")
}

func TestTagsDecideWhatIsShown(t *testing.T) {
	b := open(t)
	b.api("PUT", "users/ann", `{"password": "é", "tags": "management"}`)
	b.logIn("ann", "wrong")
	b.sees("refused this login")
	b.fill("password", "é")
	b.press("Log in")
	b.sees("your vhosts")
	b.await(`document.querySelector('nav').textContent === 'OverviewQueuesExchangesRoutingConnectionsChannels'`)
	b.await(`!document.querySelector('[aria-label=Shards], .problem:not(:empty)')`)
}

func TestTenThousandQueuesArePagedAndAHiddenTabIsIdle(t *testing.T) {
	b := open(t)
	queues := make([]string, 10_000)
	for i := range queues {
		queues[i] = fmt.Sprintf(`{"vhost": "/", "name": "q%04d", "durable": true, "auto_delete": false, "arguments": {}}`, i)
	}
	b.api("POST", "definitions", `{"queues": [`+strings.Join(queues, ",")+`]}`)
	b.logIn("guest", "guest")
	b.visit("Queues")
	b.sees("1–50 of 10,000")
	b.press("Next")
	b.sees("q0050")
	// The driver types the slash even when the page cancels its key, so it is selected and typed over.
	b.do(chromedp.KeyEvent("/"))
	b.await(`document.activeElement.type === 'search' && !document.activeElement.select()`)
	b.do(chromedp.KeyEvent("q99"))
	b.sees("1–50 of 100")

	// Headless Chromium hides no tab, so the test gives the signal. Opening a page fetches at once, unless hidden.
	b.await(`(window.fetches = 0, window.realFetch = fetch, window.fetch = (...a) => (fetches++, realFetch(...a)),
		Object.defineProperty(document, 'hidden', {value: true, configurable: true}))`)
	b.visit("Exchanges")
	b.await(`fetches === 0`)
	b.await(`delete document.hidden && document.dispatchEvent(new Event('visibilitychange'))`)
	b.sees("amq.topic")
}
