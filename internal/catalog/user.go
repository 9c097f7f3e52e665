package catalog

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net/netip"
	"slices"
)

const saltSize = 4

// User is an account. It is replaced, never changed.
type User struct {
	Name string
	// PasswordHash has RabbitMQ's form: a salt, then SHA-256 of the salt and the password.
	PasswordHash []byte
}

// HashPassword returns a PasswordHash with a fresh salt.
func HashPassword(password string) []byte {
	salt := make([]byte, saltSize)
	_, _ = rand.Read(salt) // it never fails
	return saltedHash(salt, password)
}

func saltedHash(salt []byte, password string) []byte {
	sum := sha256.Sum256(slices.Concat(salt, []byte(password)))
	return slices.Concat(salt, sum[:])
}

// Reasons for refusing a login. They are for the log: a client is told neither.
var (
	ErrBadCredentials = errors.New("invalid credentials")
	ErrLoopbackOnly   = errors.New("this user can only connect from loopback")
)

// Authenticate returns the user with these credentials, if it may connect from this address.
func (c *Catalog) Authenticate(name, password string, from netip.Addr) (*User, error) {
	user := c.users.Get([]byte(name))
	if user == nil || len(user.PasswordHash) < saltSize ||
		subtle.ConstantTimeCompare(user.PasswordHash, saltedHash(user.PasswordHash[:saltSize], password)) == 0 {
		return nil, ErrBadCredentials
	}
	if name == "guest" && !from.IsLoopback() {
		return nil, ErrLoopbackOnly
	}
	return user, nil
}

// Seed gives a catalog that has no user its first, and a vhost.
type Seed struct{ VHost, User, Password string }

func (cmd *Seed) decide(p *plan) error {
	if p.users.Len() == 0 {
		p.add(change{VHost: &VHostSpec{Name: cmd.VHost}})
		p.add(change{User: &User{Name: cmd.User, PasswordHash: HashPassword(cmd.Password)}})
	}
	return nil
}
