package perf

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

//go:embed scenarios/*.toml
var builtInFiles embed.FS

// BuiltIn returns the scenarios in the binary, ordered by measure and name.
func BuiltIn() ([]Scenario, error) {
	entries, err := builtInFiles.ReadDir("scenarios")
	if err != nil {
		return nil, err
	}
	scenarios := make([]Scenario, len(entries))
	for i, entry := range entries {
		if scenarios[i], err = readScenario(builtInFiles.ReadFile, "scenarios/"+entry.Name()); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(scenarios, func(a, b Scenario) int {
		return cmp.Or(slices.Index(measures, a.Measure)-slices.Index(measures, b.Measure), cmp.Compare(a.Name, b.Name))
	})
	return scenarios, nil
}

func readScenario(read func(string) ([]byte, error), path string) (Scenario, error) {
	text, err := read(path)
	if err != nil {
		return Scenario{}, err
	}
	return parseScenario(path, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), text)
}

// List prints the built-in scenarios.
func List(out io.Writer) error {
	scenarios, err := BuiltIn()
	if err != nil {
		return err
	}
	list := table{header: []string{"Scenario", "Measure", "Description"}, textColumns: 3}
	for _, s := range scenarios {
		if s.Heavy {
			s.Description += " (only when named)"
		}
		list.rows = append(list.rows, []string{s.Name, string(s.Measure), s.Description})
	}
	list.print(out)
	return nil
}

// selectScenarios takes built-in names and paths. With none, it takes the built-in ones that usual likes.
func selectScenarios(names []string, overrides Overrides, usual func(Scenario) bool) ([]Scenario, error) {
	builtIn, err := BuiltIn()
	if err != nil {
		return nil, err
	}
	var selected []Scenario
	for _, s := range builtIn {
		if len(names) == 0 && usual(s) {
			selected = append(selected, s)
		}
	}
	for _, name := range names {
		s, err := findScenario(builtIn, name)
		if err != nil {
			return nil, err
		}
		selected = append(selected, s)
	}
	for i := range selected {
		if selected[i], err = overrides.apply(selected[i]); err != nil {
			return nil, fmt.Errorf("%s, with the flags given: %w", selected[i].Name, err)
		}
	}
	return selected, nil
}

func findScenario(builtIn []Scenario, name string) (Scenario, error) {
	if strings.Contains(name, "://") { // not quoted, since it may hold a password
		return Scenario{}, errors.New("a URI was given as a scenario: a broker goes after --peer, as NAME=URI")
	}
	if strings.ContainsAny(name, "./") {
		return readScenario(os.ReadFile, name)
	}
	for _, s := range builtIn {
		if strings.EqualFold(s.Name, name) {
			return s, nil
		}
	}
	return Scenario{}, fmt.Errorf("no scenario is named %q: see `leveret perf list`, or give a file's path", name)
}
