package ctl

import (
	"bytes"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
)

const statusFields = `product=product_name version=product_version rabbitmq_version cluster_name node
	uptime_ms=self.uptime listeners alarms memory_used=self.mem_used memory_limit=self.mem_limit
	disk_free=self.disk_free disk_free_limit=self.disk_free_limit files_used=self.fd_used files_limit=self.fd_total
	connections=object_totals.connections channels=object_totals.channels queues=object_totals.queues
	consumers=object_totals.consumers messages_ready=queue_totals.messages_ready
	messages_unacknowledged=queue_totals.messages_unacknowledged`

type status struct{}

func (status) Run(c *Client) error {
	var overview, self object
	if err := c.get("/overview", &overview); err != nil {
		return err
	}
	// Only a monitoring user is told the node's name.
	if name, ok := overview["node"].(string); ok {
		if err := c.get(route("nodes", name), &self); err != nil {
			return err
		}
	}
	listeners := []any{}
	all, _ := overview["listeners"].([]any)
	for _, each := range all {
		listener, _ := each.(object)
		if listener["node"] != overview["node"] {
			continue
		}
		listeners = append(listeners, cell(listener["protocol"])+" "+net.JoinHostPort(cell(listener["ip_address"]), cell(listener["port"])))
	}
	overview["self"], overview["alarms"], overview["listeners"] = self, alarmsOf(self), listeners
	return c.record(columnsOf(statusFields), overview)
}

func alarmsOf(node object) []any {
	alarms := []any{}
	for _, alarm := range columnsOf("memory=mem_alarm disk=disk_free_alarm") {
		if alarm.of(node) == true {
			alarms = append(alarms, alarm.name)
		}
	}
	return alarms
}

type ping struct{}

func (ping) Run(c *Client) error {
	if err := c.get("/whoami", new(object)); err != nil {
		return err
	}
	return c.remark("Ping succeeded")
}

type closeConnection struct {
	Name        string `arg:"" help:"As list_connections name prints it."`
	Explanation string `arg:"" optional:"" help:"What the client is told."`
}

func (v *closeConnection) Run(c *Client) error {
	return c.close(route("connections", v.Name), v.Explanation, "Closed connection %q.", v.Name)
}

type closeUserConnections struct {
	userName
	Explanation string `arg:"" optional:"" help:"What the clients are told."`
}

func (v *closeUserConnections) Run(c *Client) error {
	return c.close(route("connections", "username", v.User), v.Explanation, "Closed the connections of %q.", v.User)
}

func (c *Client) close(path, explanation, done, name string) error {
	if explanation != "" {
		c.headers.Set("X-Reason", explanation)
	}
	return c.change(http.MethodDelete, path, nil, done, name)
}

type exportDefinitions struct {
	File string `arg:"" help:"Where to write them, or - for standard output."`
}

func (v *exportDefinitions) Run(c *Client) error {
	var definitions json.RawMessage
	if err := c.get("/definitions", &definitions); err != nil {
		return err
	}
	if v.File == "-" {
		return c.line(compact(definitions))
	}
	var indented bytes.Buffer
	if err := json.Indent(&indented, append(definitions, '\n'), "", "  "); err != nil {
		return err
	}
	// They hold password hashes, and the URIs of links.
	if err := os.WriteFile(v.File, indented.Bytes(), 0o600); err != nil {
		return err
	}
	return c.remark("Exported definitions to %s.", v.File)
}

type importDefinitions struct {
	File string `arg:"" optional:"" default:"-" help:"Where to read them, or - for standard input."`
}

func (v *importDefinitions) Run(c *Client) (err error) {
	var definitions []byte
	if v.File == "-" {
		definitions, err = io.ReadAll(c.in)
	} else {
		definitions, err = os.ReadFile(v.File)
	}
	if err != nil {
		return err
	}
	return c.change(http.MethodPost, "/definitions", definitions, "Imported definitions.")
}
