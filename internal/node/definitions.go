package node

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/internal/definitions"
)

// seed creates the default user, unless definitions are to say who the users are.
func (n *Node) seed(into *catalog.Catalog, damaged bool) error {
	if n.config.Definitions != "" {
		return nil
	}
	seed := *n.config.Seed
	seed.Damaged = damaged
	if err := into.Do(&seed); err != nil {
		return fmt.Errorf("creating the default user: %w", err)
	}
	return nil
}

func (n *Node) loadDefinitions() error {
	if n.config.Definitions == "" {
		return nil
	}
	paths, err := definitionFiles(n.config.Definitions)
	if err != nil {
		return fmt.Errorf("definitions: %w", err)
	}
	for _, path := range paths {
		if err := n.importFile(path); err != nil {
			return fmt.Errorf("definitions in %s: %w", path, err)
		}
	}
	return nil
}

func definitionFiles(path string) (paths []string, err error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	listing, err := os.ReadDir(path)
	for _, file := range listing {
		if filepath.Ext(file.Name()) == ".json" {
			paths = append(paths, filepath.Join(path, file.Name()))
		}
	}
	if err == nil && len(paths) == 0 {
		err = fmt.Errorf("%s holds no file named *.json", path)
	}
	return paths, err
}

func (n *Node) importFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, definitions.MaxSize+1)) // enough for Import to refuse it
	if err != nil {
		return err
	}
	return definitions.Import(n.env.Catalog, data, definitions.Options{Logger: n.env.Logger})
}

// setQueueTypes gives the configured default to each vhost that has none of its own.
func (n *Node) setQueueTypes() error {
	if n.config.DefaultQueueType == "" {
		return nil
	}
	for _, v := range slices.Collect(n.env.Catalog.VHosts()) {
		if spec := v.Spec(); spec.DefaultQueueType == "" {
			err := n.env.Catalog.Do(&catalog.SetVHost{
				Name: spec.Name, Description: spec.Description, Tags: spec.Tags, DefaultQueueType: n.config.DefaultQueueType,
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}
