package ctl

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/alecthomas/kong"
)

// jsonText is an argument in JSON. It may hold a password, so its error does not quote it.
type jsonText struct{ json.RawMessage }

func (j *jsonText) Decode(context *kong.DecodeContext) error {
	var text string
	if err := context.Scan.PopValueInto("JSON", &text); err != nil {
		return err
	}
	return j.set([]byte(text))
}

func (j *jsonText) set(text []byte) error {
	err := json.Unmarshal(text, &j.RawMessage)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("not valid JSON, at byte %d", syntax.Offset)
	}
	return err
}

type named struct {
	Name string `arg:""`
}

type addVHost struct {
	named
	Description      string `help:"What it is for."`
	Tags             string `help:"Tags, joined by commas."`
	DefaultQueueType string `placeholder:"TYPE" help:"classic or quorum."`
}

func (v *addVHost) Run(c *Client) error {
	// Setup scripts repeat this verb, and it must not then wipe the vhost's settings.
	exists, err := c.has("vhosts", v.Name)
	if err != nil {
		return err
	}
	if exists {
		return c.remark("Vhost %q already exists.", v.Name)
	}
	body := object{"description": v.Description, "tags": v.Tags}
	if v.DefaultQueueType != "" {
		body["default_queue_type"] = v.DefaultQueueType
	}
	return c.change(http.MethodPut, route("vhosts", v.Name), body, "Added vhost %q.", v.Name)
}

type deleteVHost struct{ named }

func (v *deleteVHost) Run(c *Client) error {
	return c.change(http.MethodDelete, route("vhosts", v.Name), nil, "Deleted vhost %q.", v.Name)
}

// policyPath tells a policy from an operator policy by the verb's api tag.
func (n named) policyPath(c *Client, command *kong.Context) string {
	return route(command.Selected().Tag.Get("api"), c.VHost, n.Name)
}

type setPolicy struct {
	named
	Pattern    string   `arg:""`
	Definition jsonText `arg:""`
	Priority   int      `help:"Of the policies that match, the highest applies."`
	ApplyTo    string   `default:"all" help:"all, exchanges, queues, classic_queues or quorum_queues."`
}

func (v *setPolicy) Run(c *Client, command *kong.Context) error {
	body := object{"pattern": v.Pattern, "definition": v.Definition, "priority": v.Priority, "apply-to": v.ApplyTo}
	return c.change(http.MethodPut, v.policyPath(c, command), body, "Set policy %q in %q.", v.Name, c.VHost)
}

type clearPolicy struct{ named }

func (v *clearPolicy) Run(c *Client, command *kong.Context) error {
	return c.change(http.MethodDelete, v.policyPath(c, command), nil, "Cleared policy %q in %q.", v.Name, c.VHost)
}

type parameterName struct {
	Component string `arg:"" help:"Such as shovel or federation-upstream."`
	named
}

func (p parameterName) path(c *Client) string {
	return route("parameters", p.Component, c.VHost, p.Name)
}

type setParameter struct {
	parameterName
	Value jsonText `arg:""`
}

func (v *setParameter) Run(c *Client) error {
	return c.change(http.MethodPut, v.path(c), object{"value": v.Value}, "Set %s %q in %q.", v.Component, v.Name, c.VHost)
}

type clearParameter struct{ parameterName }

func (v *clearParameter) Run(c *Client) error {
	return c.change(http.MethodDelete, v.path(c), nil, "Cleared %s %q in %q.", v.Component, v.Name, c.VHost)
}

type setGlobalParameter struct {
	named
	Value jsonText `arg:""`
}

func (v *setGlobalParameter) Run(c *Client) error {
	return c.change(http.MethodPut, route("global-parameters", v.Name), object{"value": v.Value}, "Set global parameter %q.", v.Name)
}

type clearGlobalParameter struct{ named }

func (v *clearGlobalParameter) Run(c *Client) error {
	return c.change(http.MethodDelete, route("global-parameters", v.Name), nil, "Cleared global parameter %q.", v.Name)
}

type limits struct {
	Limits jsonText `arg:"" help:"Such as {\"max-connections\": 100}."`
}

// set makes a request for each limit, as the API takes them.
func (l limits) set(c *Client, list, owner string) error {
	var values map[string]int64
	if json.Unmarshal(l.Limits.RawMessage, &values) != nil {
		return errors.New("the limits must be a JSON object of whole numbers")
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if err := c.change(http.MethodPut, route(list, owner, name), object{"value": values[name]}, "Set %s of %q.", name, owner); err != nil {
			return err
		}
	}
	return nil
}

func (c *Client) clearLimits(list, owner string, names ...string) error {
	for _, name := range names {
		if err := c.change(http.MethodDelete, route(list, owner, name), nil, "Cleared %s of %q.", name, owner); err != nil {
			return err
		}
	}
	return nil
}

type setVHostLimits struct{ limits }

func (v *setVHostLimits) Run(c *Client) error { return v.set(c, "vhost-limits", c.VHost) }

type clearVHostLimits struct{}

func (clearVHostLimits) Run(c *Client) error {
	return c.clearLimits("vhost-limits", c.VHost, "max-connections", "max-queues")
}

type setUserLimits struct {
	userName
	limits
}

func (v *setUserLimits) Run(c *Client) error { return v.set(c, "user-limits", v.User) }

type clearUserLimits struct {
	userName
	Limit string `arg:"" enum:"max-connections,max-channels,all" help:"max-connections, max-channels or all."`
}

func (v *clearUserLimits) Run(c *Client) error {
	if v.Limit == "all" {
		return c.clearLimits("user-limits", v.User, "max-connections", "max-channels")
	}
	return c.clearLimits("user-limits", v.User, v.Limit)
}

type restartShovel struct{ named }

func (v *restartShovel) Run(c *Client) error {
	return c.change(http.MethodDelete, route("shovels", "vhost", c.VHost, v.Name, "restart"), nil, "Restarted shovel %q.", v.Name)
}
