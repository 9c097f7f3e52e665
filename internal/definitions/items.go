// Package definitions reads and writes RabbitMQ's definitions.json.
package definitions

import (
	"encoding/json"
	"fmt"
)

// RabbitMQ keeps these two among the runtime parameters, and exports them so.
const (
	operatorPolicyComponent = "operator_policy"
	vhostLimitsComponent    = "vhost-limits"
)

// scope is an item's vhost, which the definitions of a single vhost leave out.
type scope struct {
	VHost string `json:"vhost,omitempty"`
}

func (s *scope) vhost() *string { return &s.VHost }

type named struct {
	Name string `json:"name"`
}

func (n *named) String() string { return fmt.Sprintf("%q", n.Name) }

type user struct {
	named
	Password      *string `json:"password,omitempty"`
	PasswordHash  *string `json:"password_hash"`
	Hashing       string  `json:"hashing_algorithm"`
	Tags          Tags    `json:"tags"`
	Administrator bool    `json:"administrator,omitempty"` // from before tags
	Limits        Table   `json:"limits"`
}

type metadata struct {
	Description      string `json:"description"`
	Tags             Tags   `json:"tags"`
	DefaultQueueType string `json:"default_queue_type,omitempty"`
}

// vhost has its metadata in one of two places, or both, depending on the version.
type vhost struct {
	named
	metadata
	Metadata metadata `json:"metadata"`
}

type grantee struct {
	User string `json:"user"`
	scope
}

func (g *grantee) String() string { return fmt.Sprintf("of %q", g.User) }

type permission struct {
	grantee
	Configure string `json:"configure"`
	Write     string `json:"write"`
	Read      string `json:"read"`
}

type topicPermission struct {
	grantee
	Exchange string `json:"exchange"`
	Write    string `json:"write"`
	Read     string `json:"read"`
}

type globalParameter struct {
	named
	Value json.RawMessage `json:"value"`
}

type parameter struct {
	named
	scope
	Component string          `json:"component"`
	Value     json.RawMessage `json:"value"`
}

type policyValue struct {
	Pattern    *string `json:"pattern"`
	ApplyTo    string  `json:"apply-to"`
	Definition Table   `json:"definition"`
	Priority   int64   `json:"priority"`
}

type policy struct {
	named
	scope
	policyValue
}

type queue struct {
	named
	scope
	Durable    *bool `json:"durable"` // true when left out
	AutoDelete bool  `json:"auto_delete"`
	Arguments  Table `json:"arguments"`
}

type exchange struct {
	queue
	Type     string `json:"type"`
	Internal bool   `json:"internal"`
}

type binding struct {
	Source string `json:"source"`
	scope
	Destination     string `json:"destination"`
	DestinationType string `json:"destination_type"`
	RoutingKey      string `json:"routing_key"`
	Arguments       Table  `json:"arguments"`
}

func (b *binding) String() string { return fmt.Sprintf("from %q to %q", b.Source, b.Destination) }
