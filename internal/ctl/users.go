package ctl

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"

	"os"
	"slices"
	"strings"

	"golang.org/x/term"
)

type userName struct {
	User string `arg:""`
}

func (u userName) path() string { return route("users", u.User) }

// replace sends a whole user, as the API requires: what it has now, with changes.
func (u userName) replace(c *Client, changes object, done string) error {
	var user object
	if err := c.get(u.path(), &user); err != nil {
		return err
	}
	body := object{"tags": user["tags"], "password_hash": user["password_hash"], "hashing_algorithm": user["hashing_algorithm"]}
	if _, ok := changes["password"]; ok {
		body = object{"tags": user["tags"]}
	}
	maps.Copy(body, changes)
	return c.change(http.MethodPut, u.path(), body, done, u.User)
}

type userLogin struct {
	userName
	// A list, since the parser would quote a surplus word in its error.
	Words []string `arg:"" name:"password" optional:"" sep:"none" help:"Without one, it is read from standard input."`
}

func (u userLogin) password(c *Client) (string, error) {
	if len(u.Words) > 1 {
		return "", errors.New("a password with spaces needs quotes")
	}
	if len(u.Words) == 1 {
		return u.Words[0], nil
	}
	line, err := c.readSecret()
	if line == "" && (err == nil || errors.Is(err, io.EOF)) {
		return "", errors.New("no password was given, as an argument or on standard input")
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return line, err
}

func (c *Client) readSecret() (string, error) {
	descriptor, ok := terminal(c.in)
	if !ok {
		line, err := bufio.NewReader(c.in).ReadString('\n')
		return strings.TrimRight(line, "\r\n"), err
	}
	// In raw mode Ctrl-C ends the read, so the terminal always gets its echo back.
	before, err := term.MakeRaw(descriptor)
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(descriptor, before) }()
	return term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{c.in, os.Stderr}, "").ReadPassword("Password: ")
}

// has tells whether a name is taken, which a PUT would silently replace.
func (c *Client) has(list, name string) (bool, error) {
	var items []object
	err := c.get(route(list), &items)
	return slices.ContainsFunc(items, func(item object) bool { return item["name"] == name }), err
}

type addUser struct{ userLogin }

func (v *addUser) Run(c *Client) error {
	password, err := v.password(c)
	if err != nil {
		return err
	}
	exists, err := c.has("users", v.User)
	if err != nil {
		return err
	}
	if exists {
		return fmt.Errorf("user %q already exists", v.User)
	}
	return c.change(http.MethodPut, v.path(), object{"password": password, "tags": ""}, "Added user %q.", v.User)
}

type changePassword struct{ userLogin }

func (v *changePassword) Run(c *Client) error {
	password, err := v.password(c)
	if err != nil {
		return err
	}
	return v.replace(c, object{"password": password}, "Changed the password of %q.")
}

type clearPassword struct{ userName }

func (v *clearPassword) Run(c *Client) error {
	return v.replace(c, object{"password_hash": ""}, "Cleared the password of %q.")
}

type setUserTags struct {
	userName
	Tags []string `arg:"" optional:""`
}

func (v *setUserTags) Run(c *Client) error {
	return v.replace(c, object{"tags": strings.Join(v.Tags, ",")}, "Set the tags of %q.")
}

type deleteUser struct{ userName }

func (v *deleteUser) Run(c *Client) error {
	return c.change(http.MethodDelete, v.path(), nil, "Deleted user %q.", v.User)
}

type setPermissions struct {
	userName
	Configure string `arg:"" help:"Pattern of the names that they may declare and delete."`
	Write     string `arg:"" help:"Pattern of the names that they may publish to."`
	Read      string `arg:"" help:"Pattern of the names that they may consume from."`
}

func (v *setPermissions) Run(c *Client) error {
	body := object{"configure": v.Configure, "write": v.Write, "read": v.Read}
	return c.change(http.MethodPut, route("permissions", c.VHost, v.User), body, "Set the permissions of %q in %q.", v.User, c.VHost)
}

type clearPermissions struct{ userName }

func (v *clearPermissions) Run(c *Client) error {
	return c.change(http.MethodDelete, route("permissions", c.VHost, v.User), nil, "Cleared the permissions of %q in %q.", v.User, c.VHost)
}

type listUserPermissions struct{ userName }

func (v *listUserPermissions) Run(c *Client) error {
	return c.show(v.path()+"/permissions", "vhost"+permissionColumns, "Listing the permissions of %q ...", v.User)
}

type setTopicPermissions struct {
	userName
	Exchange string `arg:""`
	Write    string `arg:"" help:"Pattern of the keys that they may publish with."`
	Read     string `arg:"" help:"Pattern of the keys that they may bind with."`
}

func (v *setTopicPermissions) Run(c *Client) error {
	body := object{"exchange": v.Exchange, "write": v.Write, "read": v.Read}
	return c.change(http.MethodPut, route("topic-permissions", c.VHost, v.User), body, "Set the topic permissions of %q on %q.", v.User, v.Exchange)
}

type clearTopicPermissions struct {
	userName
	Exchange *string `arg:"" optional:"" help:"Without one, every exchange."`
}

func (v *clearTopicPermissions) Run(c *Client) error {
	path := route("topic-permissions", c.VHost, v.User)
	if v.Exchange != nil {
		path += route(*v.Exchange)
	}
	return c.change(http.MethodDelete, path, nil, "Cleared topic permissions of %q in %q.", v.User, c.VHost)
}

type listUserTopicPermissions struct{ userName }

func (v *listUserTopicPermissions) Run(c *Client) error {
	return c.show(v.path()+"/topic-permissions", "vhost"+topicPermissionColumns, "Listing the topic permissions of %q ...", v.User)
}
