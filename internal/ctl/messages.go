package ctl

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

type queueName struct {
	Queue string `arg:""`
}

type purgeQueue struct{ queueName }

func (v *purgeQueue) Run(c *Client) error {
	return c.change(http.MethodDelete, route("queues", c.VHost, v.Queue, "contents"), nil, "Purged queue %q in %q.", v.Queue, c.VHost)
}

type deleteQueue struct {
	queueName
	IfEmpty  bool `help:"Refuse if it has messages."`
	IfUnused bool `help:"Refuse if it has consumers."`
}

func (v *deleteQueue) Run(c *Client) error {
	path := route("queues", c.VHost, v.Queue) + fmt.Sprintf("?if-empty=%t&if-unused=%t", v.IfEmpty, v.IfUnused)
	return c.change(http.MethodDelete, path, nil, "Deleted queue %q in %q.", v.Queue, c.VHost)
}

type explain struct {
	Exchange   string   `arg:"" help:"The default exchange is '' or amq.default."`
	RoutingKey string   `arg:"" optional:""`
	Headers    jsonText `default:"{}" placeholder:"JSON" help:"The message's headers."`
}

func (v *explain) Run(c *Client) error {
	var answer json.RawMessage
	path := route("leveret", "explain", c.VHost, cmp.Or(v.Exchange, "amq.default"))
	if err := c.call(http.MethodPost, path, object{"routing_key": v.RoutingKey, "headers": v.Headers}, &answer); err != nil {
		return err
	}
	if c.wantsJSON() {
		return c.line(compact(answer))
	}
	var explanation struct {
		Hops   []hop
		Queues []any
	}
	if err := json.Unmarshal(answer, &explanation); err != nil {
		return err
	}
	var steps []object
	for _, h := range explanation.Hops {
		steps = append(steps, h.steps()...)
	}
	if err := c.table(columnsOf("exchange type step destination routing_key arguments"), steps); err != nil {
		return err
	}
	if len(explanation.Queues) == 0 {
		return c.line("Reaches no queue")
	}
	return c.line("Reaches " + cell(explanation.Queues))
}

type hop struct {
	Exchange, Type string
	Bindings       []object
	Alternate      string `json:"alternate_exchange"`
	DelayMS        int64  `json:"delay_ms"`
}

func (h hop) steps() (steps []object) {
	add := func(step string, details object) {
		details["exchange"], details["type"], details["step"] = h.Exchange, h.Type, step
		steps = append(steps, details)
	}
	if h.DelayMS > 0 {
		add(fmt.Sprintf("held for %d ms", h.DelayMS), object{})
	}
	for _, binding := range h.Bindings {
		add("bound to "+cell(binding["destination_type"]), binding)
	}
	if h.Alternate != "" {
		add("alternate exchange", object{"destination": h.Alternate})
	} else if len(h.Bindings) == 0 {
		add("no binding matches", object{})
	}
	return steps
}

type unroutable struct{}

func (unroutable) Run(c *Client) error {
	var keys []object
	if err := c.get(route("leveret", "unroutable", c.VHost), &keys); err != nil {
		return err
	}
	c.spellTimes(keys, "last_seen")
	columns := columnsOf("last_seen exchange routing_key count mandatory user connection_name connection channel")
	return c.titled(columns, keys, "Listing unroutable keys, latest first ...")
}

// spellTimes turns Unix milliseconds into dates, for tables.
func (c *Client) spellTimes(items []object, member string) {
	for _, item := range items {
		number, _ := item[member].(json.Number)
		if milliseconds, err := number.Int64(); err == nil && !c.wantsJSON() {
			item[member] = time.UnixMilli(milliseconds).Format(time.RFC3339)
		}
	}
}

type browse struct {
	queueName
	Offset   uint64 `help:"Ready messages to pass over."`
	Count    uint   `default:"20" help:"Messages to show (${default})."`
	Truncate uint   `default:"1000" placeholder:"BYTES" help:"How much of each body to show (${default})."`
}

func (v *browse) Run(c *Client) error {
	var page struct {
		Ready    uint64 `json:"messages_ready"`
		Messages []object
	}
	query := fmt.Sprintf("?offset=%d&count=%d&truncate=%d", v.Offset, v.Count, v.Truncate)
	if err := c.get(route("leveret", "browse", c.VHost, v.Queue)+query, &page); err != nil {
		return err
	}
	c.spellTimes(page.Messages, "published_at")
	columns := columnsOf("position published_at exchange routing_key redelivered payload_bytes payload_encoding payload properties")
	return c.titled(columns, page.Messages, "Showing %d of %d ready messages ...", len(page.Messages), page.Ready)
}

type redrive struct {
	queueName
	Count *uint64 `help:"Look only at this many messages, from the front."`
}

func (v *redrive) Run(c *Client) error {
	body := object{}
	if v.Count != nil {
		body["count"] = *v.Count
	}
	var outcome object
	if err := c.call(http.MethodPost, route("leveret", "redrive", c.VHost, v.Queue), body, &outcome); err != nil {
		return err
	}
	return c.record(columnsOf("redriven skipped"), outcome)
}
