package main

import (
	"context"
	"os"

	"leveret.example/leveret/internal/ctl"
)

type ctlCommand struct {
	ctl.Options
	ctl.Verbs
}

// ProvideClient is how kong gives the chosen verb its client.
func (c *ctlCommand) ProvideClient(ctx context.Context) (*ctl.Client, error) {
	return ctl.NewClient(ctx, c.Options, os.Stdin, os.Stdout)
}
