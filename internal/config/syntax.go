package config

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFileSize = 1 << 20
	// maxFiles also ends a file that includes itself.
	maxFiles = 256
)

var (
	keySyntax     = regexp.MustCompile(`^(?:[\w-]|\\\.){1,255}(?:\.(?:[\w-]|\\\.){1,255})*$`)
	keySegment    = regexp.MustCompile(`(?:[\w-]|\\\.)+`)
	quotedValue   = regexp.MustCompile(`^'([^']*)'[\s\pZ]*(?:#.*)?$`)
	includeSyntax = regexp.MustCompile(`^(?i:include)\s+([^=#]+?)\s*(?:#.*)?$`)
	variable      = regexp.MustCompile(`\$\(\w+\)`)
	lineEnd       = regexp.MustCompile(`\r\n?|\n`)
)

// entry is one `key = value`.
type entry struct {
	line     string // FILE:NUMBER
	key      string
	path     []string // the key's segments
	value    string
	surprise string // how the value may differ from what its author meant
}

// name returns the part of the key that is the user's to choose.
func (e entry) name() string { return e.path[len(e.path)-1] }

// reader gathers the entries of files, and the faults of their syntax.
type reader struct {
	getenv  func(string) string
	files   int
	entries []entry
	faults  []error
}

func (r *reader) readPath(path string) error {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return r.readFile(path)
	}
	listing, err := os.ReadDir(path)
	for _, file := range listing {
		if err == nil && filepath.Ext(file.Name()) == ".conf" {
			err = r.readFile(filepath.Join(path, file.Name()))
		}
	}
	if err == nil && r.files == 0 {
		return fmt.Errorf("%s holds no file named *.conf", path)
	}
	return err
}

func (r *reader) readFile(path string) error {
	if r.files++; r.files > maxFiles {
		return fmt.Errorf("more than %d files: does one include itself?", maxFiles)
	}
	text, err := readText(path)
	if err == nil {
		r.parse(path, text)
	}
	return err
}

// readText takes UTF-8, or what a byte order mark announces.
func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileSize+1))
	if len(text) > maxFileSize {
		return "", fmt.Errorf("%s is larger than %d bytes", path, maxFileSize)
	}
	return string(text), err
}

func (r *reader) parse(file, text string) {
	for index, line := range lineEnd.Split(text, -1) {
		position := fmt.Sprintf("%s:%d", file, index+1)
		var err error
		switch line = strings.TrimSpace(line); {
		case len(r.faults) >= maxErrors:
			return
		case line == "" || line[0] == '#':
		case includeSyntax.MatchString(line):
			err = r.include(filepath.Dir(file), includeSyntax.FindStringSubmatch(line)[1])
		default:
			err = r.parseEntry(position, line)
		}
		if err != nil {
			r.faults = append(r.faults, fmt.Errorf("%s: %w", position, err))
		}
	}
}

func (r *reader) include(folder, pattern string) error {
	if !filepath.IsAbs(pattern) {
		pattern = filepath.Join(folder, pattern)
	}
	if !strings.ContainsAny(pattern, "*?[") {
		return r.readFile(pattern)
	}
	paths, err := filepath.Glob(pattern)
	for _, path := range paths {
		if err == nil {
			err = r.readFile(path)
		}
	}
	return err
}

func (r *reader) parseEntry(position, line string) (err error) {
	key, rest, found := strings.Cut(line, "=")
	e := entry{line: position, key: strings.TrimSpace(key)}
	switch {
	case strings.ContainsAny(line[:1], "[{%"):
		return errors.New("expected `key = value`: Erlang's format, that of advanced.config, is not read")
	case !found || !keySyntax.MatchString(e.key):
		return errors.New("expected `key = value`, with a key of letters, digits, '_', '-' and '.'")
	}
	for _, segment := range keySegment.FindAllString(e.key, -1) {
		e.path = append(e.path, strings.ReplaceAll(segment, `\.`, "."))
	}

	if quoted := quotedValue.FindStringSubmatch(strings.TrimSpace(rest)); quoted != nil {
		e.value = quoted[1]
	} else {
		before, _, hasComment := strings.Cut(rest, "#")
		switch e.value = strings.TrimSpace(before); {
		case e.value == "":
			return errors.New("the value is missing; an empty one is written ''")
		case e.value[0] == '"':
			e.surprise = "double quotes are part of a value; only single quotes enclose one"
		case hasComment && strings.HasSuffix(before, e.value):
			e.surprise = "'#' starts a comment even within a word; single quotes around the value would keep it"
		}
	}
	if !utf8.ValidString(e.value) || strings.ContainsRune(e.value, 0) {
		return errors.New("the value is not UTF-8 text")
	}
	if e.value, err = r.expand(e.value); err == nil {
		r.entries = append(r.entries, e)
	}
	return err
}

// expand replaces each $(NAME) by that environment variable.
func (r *reader) expand(value string) (expanded string, err error) {
	expanded = variable.ReplaceAllStringFunc(value, func(use string) string {
		text := r.getenv(use[len("$(") : len(use)-len(")")])
		if text == "" {
			err = errors.New("the environment variable in $(...) is not set")
		}
		return text
	})
	return expanded, err
}
