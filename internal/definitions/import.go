package definitions

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/catalog"
)

// MaxSize is the longest text that Import takes, in bytes.
const MaxSize = 128 << 20

// Options say how to import. The zero value suits a boot.
type Options struct {
	// VHost, if set, takes the queues, exchanges, bindings, policies and parameters, whichever
	// vhost they name. The rest is left out.
	VHost string
	// Actor is the user who imports, if any. It gets all permissions in the vhosts that this creates.
	Actor string
	// Logger is told of what is skipped. It may be nil.
	Logger *slog.Logger
}

// Import adds definitions to the catalog, whole or not at all. It removes nothing, and leaves the
// queues and exchanges that exist as they are. An error never quotes a password.
//
// At a boot it must follow every catalog.Reclaim, so that no new queue gets the id of old messages.
func Import(c *catalog.Catalog, data []byte, options Options) error {
	if len(data) > MaxSize {
		return fmt.Errorf("the definitions are longer than %d bytes", MaxSize)
	}
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	im := &importer{Options: options}
	if err := im.parse(data); err != nil {
		return err
	}
	return c.Do(&catalog.Batch{Steps: im.load})
}

// item is one entry of a section.
type item interface {
	fmt.Stringer
	load(*importer) error
}

// section is one of the document's lists.
type section struct {
	name    string
	ofVHost bool // it is part of a single vhost's definitions
	new     func() item
}

// sections are in the order of loading. Parameters follow queues, so that a vhost that was over
// its max-queues when it was exported can be imported.
var sections = []section{
	{"users", false, func() item { return new(user) }},
	{"vhosts", false, func() item { return new(vhost) }},
	{"permissions", false, func() item { return new(permission) }},
	{"topic_permissions", false, func() item { return new(topicPermission) }},
	{"global_parameters", false, func() item { return new(globalParameter) }},
	{"policies", true, func() item { return new(policy) }},
	{"exchanges", true, func() item { return new(exchange) }},
	{"queues", true, func() item { return new(queue) }},
	{"bindings", true, func() item { return new(binding) }},
	{"parameters", true, func() item { return new(parameter) }},
}

// entry is an item and its place in the document.
type entry struct {
	item
	section string
	index   int
}

type scoped interface{ vhost() *string }

func (e entry) fault(err error) error {
	place := fmt.Sprintf("%s[%d] %s", e.section, e.index, e.item)
	if s, ok := e.item.(scoped); ok && *s.vhost() != "" {
		place += fmt.Sprintf(" in vhost %q", *s.vhost())
	}
	reason := err.Error()
	if refusal, ok := errors.AsType[*frame.Exception](err); ok {
		reason = strings.TrimPrefix(refusal.Text, refusal.Code.String()+" - ")
	}
	return fmt.Errorf("%s: %s", place, reason)
}

type importer struct {
	Options
	draft   *catalog.Draft
	version string // of the RabbitMQ that exported
	entries []entry
}

func (im *importer) parse(data []byte) error {
	data, err := toUTF8(data)
	if err != nil {
		return err
	}
	var document map[string]json.RawMessage
	if err := unmarshal(data, &document); err != nil {
		return err
	}
	im.version = strings.Trim(cmp.Or(string(document["rabbitmq_version"]), string(document["rabbit_version"])), `"`)
	for _, s := range sections {
		if list, found := document[s.name]; found && (s.ofVHost || im.VHost == "") {
			if err := im.parseSection(s, list); err != nil {
				return err
			}
		}
	}
	return nil
}

func (im *importer) parseSection(s section, data []byte) error {
	var list []json.RawMessage
	if err := unmarshal(data, &list); err != nil {
		return fmt.Errorf("%s: %w", s.name, err)
	}
	for index, raw := range list {
		e := entry{s.new(), s.name, index}
		err := unmarshal(raw, e.item)
		if s, ok := e.item.(scoped); ok && err == nil {
			if *s.vhost() = cmp.Or(im.VHost, *s.vhost()); *s.vhost() == "" {
				err = errors.New("vhost is missing; the definitions of a single vhost must be imported into one")
			}
		}
		if err != nil {
			return e.fault(err)
		}
		im.entries = append(im.entries, e)
	}
	return nil
}

func (im *importer) load(draft *catalog.Draft) error {
	im.draft = draft
	if im.VHost != "" && draft.VHost(im.VHost) == nil {
		return fmt.Errorf("vhost %q not found", im.VHost)
	}
	for _, e := range im.entries {
		if err := e.load(im); errors.Is(err, errReserved) {
			im.Logger.Warn("skipping a definition", "reason", e.fault(err))
		} else if err != nil {
			return e.fault(err)
		}
	}
	return nil
}
