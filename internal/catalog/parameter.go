package catalog

import (
	"bytes"
	"cmp"
	"encoding/json"

	"leveret.example/leveret/matcher"
)

// MaxParameterSize is the longest value of a parameter, in bytes.
const MaxParameterSize = 1 << 20

// Parameter is a named piece of JSON that configures a component in a vhost. A global parameter
// has neither. It is replaced, never changed.
type Parameter struct {
	VHost, Component string `cbor:",omitempty"`
	Name             string
	Value            json.RawMessage `cbor:",omitempty"`
	// Creator is the Actor who last set it. It is empty when the broker itself did.
	Creator string `cbor:",omitempty"`
}

// Component is a part of the broker that parameters configure. It is called on the catalog's
// goroutine, so it must not wait for a command. Parameters of other components are only kept.
type Component interface {
	// CheckParameter refuses a value, or an actor who may not set it. During a Batch, the catalog
	// that it is given already has the effects of the earlier commands.
	CheckParameter(c *Catalog, parameter *Parameter, actor string) error
	// ParameterChanged follows each change, including the removals when a vhost is deleted.
	ParameterChanged(parameter *Parameter, removed bool)
}

// Register hands a component its parameters: those that exist now, then each change.
type Register struct {
	Name      string
	Component Component
}

func (cmd *Register) decide(p *plan) error {
	p.components[cmd.Name] = cmd.Component
	for v := range p.VHosts() {
		for parameter := range v.Parameters() {
			if parameter.Component == cmd.Name {
				cmd.Component.ParameterChanged(parameter, false)
			}
		}
	}
	return nil
}

// Parameter returns a runtime parameter, or nil.
func (v *VHost) Parameter(component, name string) *Parameter {
	return v.parameters.Get([]byte(pairKey(component, name)))
}

// GlobalParameter returns a global parameter, or nil.
func (c *Catalog) GlobalParameter(name string) *Parameter {
	return c.globals.Get([]byte(pairKey("", name)))
}

// SetParameter sets a runtime or global parameter, or with Remove set, removes it.
type SetParameter struct {
	Parameter
	Remove bool
	Actor  string
}

func (cmd *SetParameter) decide(p *plan) error {
	old := p.GlobalParameter(cmd.Name)
	if !cmd.isGlobal() {
		v, err := p.vhost(cmd.VHost)
		if err = cmp.Or(err, checkName("component", cmd.Component)); err != nil {
			return err
		}
		old = v.Parameter(cmd.Component, cmd.Name)
	}
	parameter := &Parameter{VHost: cmd.VHost, Component: cmd.Component, Name: cmd.Name, Creator: cmd.Actor}
	if !cmd.Remove {
		var value bytes.Buffer
		if json.Compact(&value, cmd.Value) != nil {
			return invalid("value is not JSON") // the parser's text could quote a password
		}
		parameter.Value = value.Bytes()
		if err := p.checkParameter(parameter, cmd.Actor); err != nil {
			return err
		}
	}
	same := old != nil && bytes.Equal(old.Value, parameter.Value) && (cmd.Actor == "" || cmd.Actor == old.Creator)
	if isNews(old != nil, same, cmd.Remove) {
		p.add(change{Parameter: parameter, Remove: cmd.Remove})
	}
	return nil
}

func (p *Parameter) isGlobal() bool { return p.VHost == "" && p.Component == "" }

func (c *Catalog) checkParameter(parameter *Parameter, actor string) error {
	err := cmp.Or(checkName("name", parameter.Name), checkSize("value", len(parameter.Value), MaxParameterSize))
	if component := c.components[parameter.Component]; err == nil && component != nil {
		return component.CheckParameter(c, parameter, actor)
	}
	return err
}

func (c *Catalog) applyParameter(parameter *Parameter, remove bool) {
	parameters := &c.globals
	if !parameter.isGlobal() {
		parameters = &c.ensureVHost(parameter.VHost).parameters
	}
	c.putParameter(parameters, parameter, remove)
}

func (c *Catalog) putParameter(parameters *matcher.Map[Parameter], parameter *Parameter, remove bool) {
	put(parameters, pairKey(parameter.Component, parameter.Name), parameter, remove)
	if c.components[parameter.Component] != nil {
		c.pending.parameters = append(c.pending.parameters, change{Parameter: parameter, Remove: remove})
	}
}
