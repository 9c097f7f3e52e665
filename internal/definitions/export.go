package definitions

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"slices"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/catalog"
)

// Export returns all definitions, as RabbitMQ of the given version would. It leaves out what lasts
// only as long as a connection, and the names that a broker creates itself. Equal catalogs give
// equal texts.
func Export(c *catalog.Catalog, rabbitVersion string) ([]byte, error) {
	ex := newExporter(false)
	for u := range c.Users() {
		ex.add("users", user{
			named: named{u.Name}, PasswordHash: new(base64.StdEncoding.EncodeToString(u.PasswordHash)),
			Hashing: u.Hashing.String(), Tags: u.Tags, Limits: limitsTable(u.Limits),
		})
	}
	for p := range c.GlobalParameters() {
		if p.Name != ClusterNameParameter {
			ex.add("global_parameters", globalParameter{named{p.Name}, p.Value})
		}
	}
	for v := range c.VHosts() {
		ex.add("vhosts", vhost{named{v.Name}, metadataOf(v), metadataOf(v)})
		for g := range v.Grants() {
			ex.add("permissions", permission{grantee{g.User, scope{v.Name}}, g.Configure, g.Write, g.Read})
		}
		for g := range v.TopicGrants() {
			ex.add("topic_permissions", topicPermission{grantee{g.User, scope{v.Name}}, g.Exchange, g.Write, g.Read})
		}
		ex.addRules(v, scope{v.Name})
		ex.addTopology(v, scope{v.Name})
	}
	return ex.finish(rabbitVersion, map[string]any{"rabbitmq_definition_format": "cluster"})
}

// ExportVHost is Export for one vhost, without users and permissions.
func ExportVHost(v *catalog.VHost, rabbitVersion string) ([]byte, error) {
	ex := newExporter(true)
	ex.addRules(v, scope{})
	ex.addTopology(v, scope{})
	return ex.finish(rabbitVersion, map[string]any{
		"rabbitmq_definition_format": "single_virtual_host", "original_vhost_name": v.Name,
		"metadata": metadataOf(v), "description": v.Spec().Description, "limits": limitsTable(v.Spec().Limits),
	})
}

func metadataOf(v *catalog.VHost) metadata {
	spec := v.Spec()
	return metadata{spec.Description, spec.Tags, cmp.Or(spec.DefaultQueueType, "classic")}
}

func limitsTable(limits catalog.Limits) Table {
	var table frame.Table
	for name, limit := range limits {
		table = table.With(name, frame.IntValue(limit))
	}
	return Table(table)
}

type exporter struct {
	lists map[string][]json.RawMessage
	err   error
}

func newExporter(ofVHost bool) *exporter {
	ex := &exporter{lists: map[string][]json.RawMessage{}}
	for _, s := range sections {
		if s.ofVHost || !ofVHost {
			ex.lists[s.name] = []json.RawMessage{}
		}
	}
	return ex
}

func (ex *exporter) encode(value any) json.RawMessage {
	text, err := marshal(value)
	ex.err = cmp.Or(ex.err, err)
	return text
}

func (ex *exporter) add(section string, item any) {
	ex.lists[section] = append(ex.lists[section], ex.encode(item))
}

func (ex *exporter) addRules(v *catalog.VHost, in scope) {
	for p := range v.Parameters() {
		ex.add("parameters", parameter{named{p.Name}, in, p.Component, p.Value})
	}
	if limits := v.Spec().Limits; len(limits) > 0 {
		ex.add("parameters", parameter{named{"limits"}, in, vhostLimitsComponent, ex.encode(limitsTable(limits))})
	}
	for p := range v.Policies() {
		if value := (policyValue{&p.Pattern, p.ApplyTo, Table(p.Definition), p.Priority}); p.Operator {
			ex.add("parameters", parameter{named{p.Name}, in, operatorPolicyComponent, ex.encode(value)})
		} else {
			ex.add("policies", policy{named{p.Name}, in, value})
		}
	}
}

// addTopology writes only bindings whose ends it has written, so that the result can be imported
// even if the vhost changes meanwhile.
func (ex *exporter) addTopology(v *catalog.VHost, in scope) {
	written := map[[2]string]bool{}
	for q := range v.Queues() {
		if q.Owner == (catalog.Owner{}) && !catalog.IsReserved(q.Name) {
			written[[2]string{catalog.KindQueue, q.Name}] = true
			ex.add("queues", queue{named{q.Name}, in, &q.Durable, q.AutoDelete, Table(q.Arguments)})
		}
	}
	exchanges := slices.Collect(v.Exchanges())
	for _, x := range exchanges {
		written[[2]string{catalog.KindExchange, x.Name}] = true
		if !catalog.IsReserved(x.Name) {
			ex.add("exchanges", exchange{queue{named{x.Name}, in, &x.Durable, x.AutoDelete, Table(x.Arguments)}, x.Type, x.Internal})
		}
	}
	for _, x := range exchanges {
		for b := range x.BindingsFrom() {
			if s := b.Spec(); written[[2]string{s.DestinationKind(), s.Destination}] {
				ex.add("bindings", binding{s.Source, in, s.Destination, s.DestinationKind(), s.Key, Table(s.Arguments)})
			}
		}
	}
}

func (ex *exporter) finish(rabbitVersion string, document map[string]any) ([]byte, error) {
	document["rabbit_version"], document["rabbitmq_version"], document["product_name"] = rabbitVersion, rabbitVersion, "Leveret"
	for name, list := range ex.lists {
		slices.SortFunc(list, func(a, b json.RawMessage) int { return bytes.Compare(a, b) })
		document[name] = list
	}
	text := ex.encode(document)
	return text, ex.err
}
