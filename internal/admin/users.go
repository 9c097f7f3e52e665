package admin

import (
	"cmp"
	"encoding/base64"
	"maps"
	"slices"

	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/internal/definitions"
)

func init() {
	register("GET /api/whoami", management, func(_ *server, r *request) (any, error) {
		return map[string]any{"name": r.user.Name, "tags": definitions.Tags(r.user.Tags), "is_internal_user": true}, nil
	})
	register("GET /api/users", administrator, func(s *server, _ *request) (any, error) { return listOf(s.userRows()), nil })
	register("GET /api/users/without-permissions", administrator, (*server).listUsersWithoutPermissions)
	register("POST /api/users/bulk-delete", administrator, (*server).deleteUsers)
	register("GET /api/users/{user}", administrator, func(s *server, r *request) (any, error) { return show(s.namedUser(r), userRowOf) })
	register("PUT /api/users/{user}", administrator, (*server).putUser)
	register("DELETE /api/users/{user}", administrator, func(s *server, r *request) (any, error) {
		return s.remove(r, s.namedUser(r) != nil, &catalog.DeleteUser{Name: r.PathValue("user")})
	})
	register("GET /api/auth/hash_password/{password}", administrator, func(_ *server, r *request) (any, error) {
		return map[string][]byte{"ok": catalog.SHA256.Hash(r.PathValue("password"))}, nil
	})
}

type userRow struct {
	Name         string           `json:"name"`
	PasswordHash string           `json:"password_hash"`
	Hashing      string           `json:"hashing_algorithm"`
	Tags         definitions.Tags `json:"tags"`
	Limits       catalog.Limits   `json:"limits"`
}

func userRowOf(u *catalog.User) userRow {
	row := userRow{u.Name, base64.StdEncoding.EncodeToString(u.PasswordHash), u.Hashing.String(), u.Tags, catalog.Limits{}}
	maps.Copy(row.Limits, u.Limits)
	return row
}

func (s *server) namedUser(r *request) *catalog.User { return s.Catalog.User(r.PathValue("user")) }

func (s *server) userRows() (rows []userRow) {
	for _, u := range sortedBy(s.Catalog.Users(), func(u *catalog.User) string { return u.Name }) {
		rows = append(rows, userRowOf(u))
	}
	return rows
}

func (s *server) listUsersWithoutPermissions(*request) (any, error) {
	permitted := map[string]bool{}
	for v := range s.Catalog.VHosts() {
		for grant := range v.Grants() {
			permitted[grant.User] = true
		}
	}
	return listOf(slices.DeleteFunc(s.userRows(), func(u userRow) bool { return permitted[u.Name] })), nil
}

func (s *server) putUser(r *request) (any, error) {
	var body struct {
		Password     *string          `json:"password"`
		PasswordHash *[]byte          `json:"password_hash"`
		Hashing      string           `json:"hashing_algorithm"`
		Tags         definitions.Tags `json:"tags"`
		Limits       catalog.Limits   `json:"limits"`
	}
	err := r.decode(&body)
	command := &catalog.SetUser{Name: r.PathValue("user"), Tags: body.Tags}
	switch {
	case err != nil:
	case body.Tags == nil:
		err = badRequest("tags_not_present")
	case body.Password != nil && body.PasswordHash != nil:
		err = badRequest("both_password_and_password_hash_are_provided")
	case body.Password != nil:
		command.Password = *body.Password
	case body.PasswordHash != nil:
		command.PasswordHash = *body.PasswordHash
		command.Hashing, err = catalog.ParseHashing(cmp.Or(body.Hashing, catalog.SHA256.String()))
	}
	if err != nil {
		return nil, badRequestFrom(err)
	}
	existed := s.namedUser(r) != nil
	if len(body.Limits) == 0 {
		return s.put(r, existed, command)
	}
	return s.put(r, existed, &catalog.Batch{Steps: func(d *catalog.Draft) error {
		return cmp.Or(d.Do(command), d.Do(&catalog.SetUserLimits{User: command.Name, LimitsEdit: catalog.LimitsEdit{Set: body.Limits}}))
	}})
}

func (s *server) deleteUsers(r *request) (any, error) {
	var body struct {
		Users *[]string `json:"users"`
	}
	if err := r.decode(&body); err != nil || body.Users == nil {
		return nil, cmp.Or(err, required("users", body.Users))
	}
	return nil, s.do(r, &catalog.Batch{Steps: func(d *catalog.Draft) (err error) {
		for _, name := range *body.Users {
			if d.User(name) != nil {
				err = cmp.Or(err, d.Do(&catalog.DeleteUser{Name: name}))
			}
		}
		return err
	}})
}
