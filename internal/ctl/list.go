package ctl

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// column names a value in the API's answer.
type column struct {
	name string
	path string // members, joined by dots
}

// columnsOf reads words of the form NAME, or NAME=PATH where the API has another name than rabbitmqctl.
func columnsOf(words string) (columns []column) {
	for word := range strings.FieldsSeq(words) {
		name, path, _ := strings.Cut(word, "=")
		columns = append(columns, column{name, cmp.Or(path, name)})
	}
	return columns
}

func (c column) of(item object) any {
	var value any = item
	for member := range strings.SplitSeq(c.path, ".") {
		parent, _ := value.(object)
		value = parent[member]
	}
	return value
}

// listing is a verb that prints one of the API's lists.
type listing struct {
	path          string // {vhost} stands for the chosen one
	usual, others string // columns
}

const (
	permissionColumns      = " configure write read"
	topicPermissionColumns = " exchange write read"
	policyColumns          = "vhost name pattern apply-to definition priority"
)

var listings = map[string]listing{
	"list_queues": {"/queues/{vhost}", "name messages", `vhost type durable auto_delete exclusive arguments state policy
		operator_policy effective_policy_definition messages_ready messages_unacknowledged consumers
		exclusive_consumer_tag node shard leader members online learners
		 publish_rate=message_stats.publish_details.rate
		deliver_rate=message_stats.deliver_get_details.rate`},
	"list_exchanges": {"/exchanges/{vhost}", "name type", "vhost durable auto_delete internal arguments policy"},
	"list_bindings": {"/bindings/{vhost}",
		"source_name=source source_kind destination_name=destination destination_kind=destination_type routing_key arguments", "vhost"},
	"list_connections": {"/connections", "user peer_host peer_port state", `name pid=name vhost host port ssl ssl_protocol
		ssl_cipher peer_cert_subject channels protocol auth_mechanism timeout frame_max channel_max client_properties
		recv_oct send_oct connected_at node shard`},
	"list_channels": {"/channels", "pid=name user consumer_count messages_unacknowledged", `name connection=connection_details.name
		number vhost state transactional confirm messages_uncommitted acks_uncommitted messages_unconfirmed prefetch_count`},
	"list_consumers": {"/consumers/{vhost}",
		"queue_name=queue.name channel_pid=channel_details.name consumer_tag ack_required prefetch_count active arguments",
		"activity_status exclusive"},
	"list_vhosts":            {"/vhosts", "name", "description tags default_queue_type tracing cluster_state"},
	"list_users":             {"/users", "user=name tags", ""},
	"list_permissions":       {"/vhosts/{vhost}/permissions", "user" + permissionColumns, ""},
	"list_topic_permissions": {"/vhosts/{vhost}/topic-permissions", "user" + topicPermissionColumns, ""},
	"list_policies":          {"/policies/{vhost}", policyColumns, ""},
	"list_operator_policies": {"/operator-policies/{vhost}", policyColumns, ""},
	"list_parameters":        {"/parameters", "component name value", "vhost"},
	"list_global_parameters": {"/global-parameters", "name value", ""},
	"list_vhost_limits":      {"/vhost-limits/{vhost}", "vhost limits=value", ""},
	"list_user_limits":       {"/user-limits", "user limits=value", ""},
	"list_feature_flags":     {"/feature-flags", "name state", "stability provided_by desc doc_url"},
	"shovel_status": {"/shovels", "vhost name state rate last_error",
		"type node timestamp src_uri dest_uri"},
	"federation_status": {"/federation-links", "vhost upstream type exchange queue status rate last_error",
		"upstream_exchange upstream_queue uri node timestamp"},
}

type list struct {
	Columns []string `arg:"" optional:"" help:"What to print. A wrong name prints the right ones."`
}

func (v *list) Run(c *Client, command *kong.Context) error {
	verb := command.Selected().Name
	columns, err := listings[verb].choose(v.Columns)
	if err != nil {
		return err
	}
	path := strings.Replace(listings[verb].path, "/{vhost}", route(c.VHost), 1)
	var items []object
	if err := c.get(path, &items); err != nil {
		return err
	}
	switch verb {
	case "list_bindings":
		for _, item := range items {
			item["source_kind"] = "exchange"
		}
	case "list_parameters":
		items = slices.DeleteFunc(items, func(item object) bool { return item["vhost"] != c.VHost })
		fallthrough
	case "list_global_parameters":
		for _, item := range items {
			item["value"] = json.RawMessage(withoutPasswords(compact(item["value"])))
		}
	}
	return c.titled(columns, items, "Listing %s ...", strings.ReplaceAll(strings.TrimPrefix(verb, "list_"), "_", " "))
}

// choose takes names apart or joined by commas, as rabbitmqctl does.
func (l listing) choose(names []string) (chosen []column, err error) {
	if len(names) == 0 {
		return columnsOf(l.usual), nil
	}
	known := columnsOf(l.usual + " " + l.others)
	for name := range strings.FieldsSeq(strings.ReplaceAll(strings.Join(names, " "), ",", " ")) {
		i := slices.IndexFunc(known, func(c column) bool { return c.name == name })
		if i < 0 {
			all := make([]string, len(known))
			for i, c := range known {
				all[i] = c.name
			}
			return nil, fmt.Errorf("there is no column %q; choose from %s", name, strings.Join(all, ", "))
		}
		chosen = append(chosen, known[i])
	}
	return chosen, nil
}

// show prints one of the API's lists under a heading.
func (c *Client) show(path, columns, heading string, names ...any) error {
	var items []object
	if err := c.get(path, &items); err != nil {
		return err
	}
	return c.titled(columnsOf(columns), items, heading, names...)
}

func (c *Client) titled(columns []column, items []object, heading string, names ...any) error {
	if err := c.remark(heading, names...); err != nil {
		return err
	}
	return c.table(columns, items)
}
