package catalog

import (
	"crypto/md5"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/subtle"
	"errors"
	"hash"
	"net/netip"
	"slices"
)

const saltSize = 4

// Hashing is a way to hash passwords. The numbers are a stored format.
type Hashing uint8

// RabbitMQ's hashings.
const (
	SHA256 Hashing = iota
	SHA512
	MD5
)

var hashings = [...]struct {
	name string
	new  func() hash.Hash
}{
	SHA256: {"rabbit_password_hashing_sha256", sha256.New},
	SHA512: {"rabbit_password_hashing_sha512", sha512.New},
	MD5:    {"rabbit_password_hashing_md5", md5.New},
}

// String returns RabbitMQ's name for the hashing.
func (h Hashing) String() string { return hashings[h].name }

// ParseHashing is the inverse of String.
func ParseHashing(name string) (Hashing, error) {
	for h := range hashings {
		if hashings[h].name == name {
			return Hashing(h), nil
		}
	}
	return 0, invalid("unknown hashing algorithm '%s'", name)
}

// Hash returns a User's PasswordHash, with a fresh salt.
func (h Hashing) Hash(password string) []byte {
	salt := make([]byte, saltSize)
	_, _ = rand.Read(salt) // it never fails
	return h.salted(salt, password)
}

func (h Hashing) salted(salt []byte, password string) []byte {
	digest := hashings[h].new()
	digest.Write(slices.Concat(salt, []byte(password)))
	return digest.Sum(slices.Clone(salt))
}

// HasPassword reports whether this is the user's password. An empty one never is.
func (u *User) HasPassword(password string) bool {
	return password != "" && len(u.PasswordHash) >= saltSize &&
		subtle.ConstantTimeCompare(u.PasswordHash, u.Hashing.salted(u.PasswordHash[:saltSize], password)) == 1
}

// Reasons for refusing a login. They are for the log: a client is told neither.
var (
	ErrBadCredentials = errors.New("invalid credentials")
	ErrLoopbackOnly   = errors.New("this user can only connect from loopback")
)

// Authenticate returns the user with these credentials, if it may connect from this address.
func (c *Catalog) Authenticate(name, password string, from netip.Addr) (*User, error) {
	user := c.User(name)
	if user != nil && !user.HasPassword(password) {
		user = nil
	}
	return c.logIn(user, from)
}

// AuthenticateExternal is Authenticate for a name that a client certificate has proved.
func (c *Catalog) AuthenticateExternal(name string, from netip.Addr) (*User, error) {
	return c.logIn(c.User(name), from)
}

func (c *Catalog) logIn(user *User, from netip.Addr) (*User, error) {
	switch {
	case user == nil:
		return nil, ErrBadCredentials
	case slices.Contains(c.LoopbackUsers, user.Name) && !from.IsLoopback():
		return nil, ErrLoopbackOnly
	}
	return user, nil
}
