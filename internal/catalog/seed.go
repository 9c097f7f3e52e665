package catalog

import "cmp"

// Seed gives a new catalog its first vhost and user. It does nothing to one that has ever held a
// definition, so that a default user who was deleted stays deleted.
type Seed struct {
	VHost, User, Password  string
	Tags                   []string
	Configure, Write, Read string // the user's permissions in the vhost
	Damaged                bool   // the journal lost entries, so an empty catalog may not be new
}

// DefaultSeed returns RabbitMQ's defaults.
func DefaultSeed() Seed {
	return Seed{
		VHost: "/", User: "guest", Password: "guest", Tags: []string{TagAdministrator},
		Configure: ".*", Write: ".*", Read: ".*",
	}
}

func (cmd *Seed) decide(p *plan) error {
	if p.used || cmd.Damaged {
		return nil
	}
	grant := &GrantSpec{VHost: cmd.VHost, User: cmd.User, Configure: cmd.Configure, Write: cmd.Write, Read: cmd.Read}
	p.add(change{VHost: &VHostSpec{Name: cmd.VHost, Description: "Default virtual host"}})
	p.add(change{User: &User{Name: cmd.User, PasswordHash: SHA256.Hash(cmd.Password), Tags: cmd.Tags, Seeded: true}})
	p.add(change{Grant: grant})
	_, err := grant.compile()
	return cmp.Or(checkName("the vhost", cmd.VHost), checkName("the user", cmd.User), checkTags(cmd.Tags), err)
}
