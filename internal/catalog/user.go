package catalog

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"leveret.example/leveret/frame"
)

// MaxTags is the most tags that a user or a vhost has.
const MaxTags = 256

// The tags that give a user rights in the management API.
const (
	TagAdministrator = "administrator"
	TagMonitoring    = "monitoring"
	TagPolicymaker   = "policymaker"
	TagManagement    = "management"
	TagImpersonator  = "impersonator"
)

// User is an account. It is replaced, never changed.
type User struct {
	Name string
	// PasswordHash has RabbitMQ's form: a salt, then the hash of the salt and the password.
	// It is empty for a user who logs in only by certificate.
	PasswordHash []byte
	Hashing      Hashing  `cbor:",omitempty"`
	Tags         []string `cbor:",omitempty"`
	Limits       Limits   `cbor:",omitempty"`
	// Seeded marks the default user for as long as it has its first password.
	Seeded bool `cbor:",omitempty"`

	created uint64 // a generation, which tells the account from an earlier one of its name
}

// User returns a user, or nil.
func (c *Catalog) User(name string) *User { return c.users.Get([]byte(name)) }

// HasTag reports whether the user has this very tag.
func (u *User) HasTag(tag string) bool { return slices.Contains(u.Tags, tag) }

func (p *plan) user(name string) (*User, error) {
	if user := p.User(name); user != nil {
		return user, nil
	}
	return nil, frame.Errorf(frame.NotFound, "user %s not found", name)
}

func checkTags(tags []string) (err error) {
	if len(tags) > MaxTags {
		return invalid("there are more than %d tags", MaxTags)
	}
	for _, tag := range tags {
		err = cmp.Or(err, checkName("a tag", tag))
	}
	return err
}

// SetUser creates a user, or replaces its password and tags. Its limits and permissions stay.
type SetUser struct {
	Name string
	Tags []string
	// At most one of these three is set. With none, the user has no password.
	Password     string
	PasswordHash []byte
	KeepPassword bool
	Hashing      Hashing

	Created bool // result
}

func (cmd *SetUser) decide(p *plan) error {
	err := cmp.Or(
		checkName("name", cmd.Name), checkTags(cmd.Tags), checkSize("password_hash", len(cmd.PasswordHash), frame.MaxShortString),
	)
	if err != nil {
		return err
	}
	old := p.User(cmd.Name)
	if cmd.Created = old == nil; cmd.Created {
		old = &User{}
	}
	user := &User{Name: cmd.Name, Tags: cmd.Tags, Limits: old.Limits, PasswordHash: cmd.PasswordHash, Hashing: cmd.Hashing}
	if cmd.KeepPassword || cmd.Hashing == old.Hashing && old.HasPassword(cmd.Password) {
		user.PasswordHash, user.Hashing = old.PasswordHash, old.Hashing
	} else if cmd.Password != "" {
		user.PasswordHash = cmd.Hashing.Hash(cmd.Password)
	}
	user.Seeded = old.Seeded && bytes.Equal(user.PasswordHash, old.PasswordHash)
	p.replaceUser(old, user)
	return nil
}

func (p *plan) replaceUser(old, user *User) {
	if old.Name != user.Name || !bytes.Equal(old.PasswordHash, user.PasswordHash) || old.Hashing != user.Hashing ||
		!slices.Equal(old.Tags, user.Tags) || !maps.Equal(old.Limits, user.Limits) {
		p.add(change{User: user})
	}
}

// DeleteUser removes a user and its permissions.
type DeleteUser struct{ Name string }

func (cmd *DeleteUser) decide(p *plan) error {
	_, err := p.user(cmd.Name)
	p.add(change{User: &User{Name: cmd.Name}, Remove: true})
	return err
}

func (c *Catalog) applyUser(user User, remove bool) {
	user.created = c.Generation()
	old := c.User(user.Name)
	if old != nil {
		user.created = old.created
		c.history.isFragile = c.history.isFragile || old.Seeded && !user.Seeded
	}
	if put(&c.users, user.Name, &user, remove); remove {
		for v := range c.VHosts() {
			v.revokeAll(user.Name)
		}
	}
	c.noteAccess(old != nil)
}

func (v *VHost) revokeAll(user string) {
	v.grants.Delete(user)
	for key, grant := range v.topicGrants.All() {
		if grant.User == user {
			v.topicGrants.Delete(key)
		}
	}
}
