package main

import (
	"fmt"
	"log/slog"
	"os"

	"leveret.example/leveret/internal/cluster"
)

type salvageCommand struct {
	Data string `required:"" placeholder:"DIR" help:"The data folder of the stopped node that is to carry on."`
	Node string `required:"" placeholder:"NAME" help:"That node's name, as a check."`
}

func (c *salvageCommand) Run() error {
	if err := cluster.Salvage(c.Data, c.Node, newLogger(os.Stderr, false, slog.LevelInfo)); err != nil {
		return err
	}
	fmt.Printf("Start %s as before, and the other nodes with empty data folders.\n", c.Node)
	return nil
}
