package catalog

import "slices"

// snapshot returns the changes that rebuild all that is durable.
func (c *Catalog) snapshot() []change {
	return slices.DeleteFunc(c.everything(), func(ch change) bool { return ch.transient })
}

// everything returns the changes that rebuild the catalog, each after those that it depends on.
func (c *Catalog) everything() []change {
	all := []change{{IDsBelow: c.idsBelow}}
	for _, member := range c.Members() {
		all = append(all, change{Member: member})
	}
	for id, placement := range c.placements {
		all = append(all, change{Placement: &placed{id, placement}})
	}
	for user := range c.Users() {
		all = append(all, change{User: user})
	}
	for parameter := range c.GlobalParameters() {
		all = append(all, change{Parameter: parameter})
	}
	for v := range c.VHosts() {
		all = v.appendTopology(v.appendRules(all))
	}
	return all
}

func (v *VHost) appendRules(all []change) []change {
	all = append(all, change{VHost: v.Spec()})
	for grant := range v.Grants() {
		all = append(all, change{Grant: &grant.GrantSpec})
	}
	for grant := range v.TopicGrants() {
		all = append(all, change{TopicGrant: &grant.TopicGrantSpec})
	}
	for policy := range v.Policies() {
		all = append(all, change{Policy: &policy.PolicySpec})
	}
	for parameter := range v.Parameters() {
		all = append(all, change{Parameter: parameter})
	}
	return all
}

func (v *VHost) appendTopology(all []change) []change {
	for q := range values(&v.queues) {
		all = append(all, q.change(false))
	}
	for x := range v.Exchanges() {
		all = append(all, x.change(false))
	}
	for x := range v.Exchanges() {
		for b := range x.BindingsFrom() {
			all = append(all, b.change(false))
		}
	}
	return all
}
