package ctl

// Verbs is the grammar for kong. Each verb runs with a bound *Client.
type Verbs struct {
	Status            status            `cmd:"" name:"status" group:"Broker" help:"Show version, alarms, resources and totals."`
	Ping              ping              `cmd:"" name:"ping" group:"Broker" help:"Succeed if the broker answers and takes the login."`
	ExportDefinitions exportDefinitions `cmd:"" name:"export_definitions" group:"Broker" help:"Save users, vhosts, policies and topology as JSON."`
	ImportDefinitions importDefinitions `cmd:"" name:"import_definitions" group:"Broker" help:"Load such a file, from Leveret or RabbitMQ."`
	ListFeatureFlags  list              `cmd:"" name:"list_feature_flags" group:"Broker" help:"List feature flags."`

	ClusterStatus clusterStatus `cmd:"" name:"cluster_status" group:"Cluster" help:"List the nodes, with state, leaders and lag."`
	QuorumStatus  quorumStatus  `cmd:"" name:"quorum_status" group:"Cluster" help:"List a queue's replicas, with role and lag."`
	AddNode       addNode       `cmd:"" name:"add_node" group:"Cluster" help:"Let a node join, or change its address."`
	DrainNode     drainNode     `cmd:"" name:"drain_node" group:"Cluster" help:"Move a node's clients, leaders and links away, and wait for that."`
	ReviveNode    reviveNode    `cmd:"" name:"revive_node" group:"Cluster" help:"Put a drained node back in service."`
	RemoveNode    removeNode    `cmd:"" name:"remove_node" aliases:"forget_cluster_node" group:"Cluster" help:"Remove a node. One that is up first moves its replicas, then exits."`

	ListQueues    list        `cmd:"" name:"list_queues" group:"Queues and routing" help:"List a vhost's queues."`
	ListExchanges list        `cmd:"" name:"list_exchanges" group:"Queues and routing" help:"List a vhost's exchanges."`
	ListBindings  list        `cmd:"" name:"list_bindings" group:"Queues and routing" help:"List a vhost's bindings."`
	PurgeQueue    purgeQueue  `cmd:"" name:"purge_queue" group:"Queues and routing" help:"Drop a queue's ready messages."`
	DeleteQueue   deleteQueue `cmd:"" name:"delete_queue" group:"Queues and routing" help:"Delete a queue and its messages."`
	Explain       explain     `cmd:"" name:"explain" group:"Queues and routing" help:"Show where a message would go, without publishing it."`
	Unroutable    unroutable  `cmd:"" name:"unroutable" group:"Queues and routing" help:"List the latest keys that reached no queue, and who sent them."`
	Browse        browse      `cmd:"" name:"browse" group:"Queues and routing" help:"Show a queue's messages and leave them as they are."`
	Redrive       redrive     `cmd:"" name:"redrive" group:"Queues and routing" help:"Move dead letters back to the queues that they died in."`

	ListConnections         list                 `cmd:"" name:"list_connections" group:"Clients" help:"List connections, in all vhosts."`
	ListChannels            list                 `cmd:"" name:"list_channels" group:"Clients" help:"List channels, in all vhosts."`
	ListConsumers           list                 `cmd:"" name:"list_consumers" group:"Clients" help:"List a vhost's consumers."`
	CloseConnection         closeConnection      `cmd:"" name:"close_connection" group:"Clients" help:"Close one connection."`
	CloseAllUserConnections closeUserConnections `cmd:"" name:"close_all_user_connections" group:"Clients" help:"Close every connection of a user."`

	ListUsers                list                     `cmd:"" name:"list_users" group:"Users" help:"List users and their tags."`
	AddUser                  addUser                  `cmd:"" name:"add_user" group:"Users" help:"Add a user, with no tags or permissions."`
	DeleteUser               deleteUser               `cmd:"" name:"delete_user" group:"Users" help:"Delete a user and close their connections."`
	ChangePassword           changePassword           `cmd:"" name:"change_password" group:"Users" help:"Change a user's password."`
	ClearPassword            clearPassword            `cmd:"" name:"clear_password" group:"Users" help:"Stop a user from logging in by password."`
	SetUserTags              setUserTags              `cmd:"" name:"set_user_tags" group:"Users" help:"Replace a user's tags."`
	ListPermissions          list                     `cmd:"" name:"list_permissions" group:"Users" help:"List who may use a vhost."`
	ListUserPermissions      listUserPermissions      `cmd:"" name:"list_user_permissions" group:"Users" help:"List what a user may do in each vhost."`
	SetPermissions           setPermissions           `cmd:"" name:"set_permissions" group:"Users" help:"Let a user use a vhost."`
	ClearPermissions         clearPermissions         `cmd:"" name:"clear_permissions" group:"Users" help:"Shut a user out of a vhost."`
	ListTopicPermissions     list                     `cmd:"" name:"list_topic_permissions" group:"Users" help:"List a vhost's rules for routing keys."`
	ListUserTopicPermissions listUserTopicPermissions `cmd:"" name:"list_user_topic_permissions" group:"Users" help:"List a user's rules for routing keys."`
	SetTopicPermissions      setTopicPermissions      `cmd:"" name:"set_topic_permissions" group:"Users" help:"Restrict a user's routing keys on a topic exchange."`
	ClearTopicPermissions    clearTopicPermissions    `cmd:"" name:"clear_topic_permissions" group:"Users" help:"Lift that restriction."`
	ListUserLimits           list                     `cmd:"" name:"list_user_limits" group:"Users" help:"List the limits of all users."`
	SetUserLimits            setUserLimits            `cmd:"" name:"set_user_limits" group:"Users" help:"Limit a user's connections or channels."`
	ClearUserLimits          clearUserLimits          `cmd:"" name:"clear_user_limits" group:"Users" help:"Lift a user's limits."`

	ListVHosts           list             `cmd:"" name:"list_vhosts" group:"Vhosts and policies" help:"List vhosts."`
	AddVHost             addVHost         `cmd:"" name:"add_vhost" group:"Vhosts and policies" help:"Add a vhost, unless it exists."`
	DeleteVHost          deleteVHost      `cmd:"" name:"delete_vhost" group:"Vhosts and policies" help:"Delete a vhost and all that is in it."`
	ListVHostLimits      list             `cmd:"" name:"list_vhost_limits" group:"Vhosts and policies" help:"List a vhost's limits."`
	SetVHostLimits       setVHostLimits   `cmd:"" name:"set_vhost_limits" group:"Vhosts and policies" help:"Limit a vhost's connections or queues."`
	ClearVHostLimits     clearVHostLimits `cmd:"" name:"clear_vhost_limits" group:"Vhosts and policies" help:"Lift a vhost's limits."`
	ListPolicies         list             `cmd:"" name:"list_policies" group:"Vhosts and policies" help:"List a vhost's policies."`
	SetPolicy            setPolicy        `cmd:"" name:"set_policy" api:"policies" group:"Vhosts and policies" help:"Create or replace a policy."`
	ClearPolicy          clearPolicy      `cmd:"" name:"clear_policy" api:"policies" group:"Vhosts and policies" help:"Remove a policy."`
	ListOperatorPolicies list             `cmd:"" name:"list_operator_policies" group:"Vhosts and policies" help:"List a vhost's operator policies."`
	SetOperatorPolicy    setPolicy        `cmd:"" name:"set_operator_policy" api:"operator-policies" group:"Vhosts and policies" help:"Create or replace an operator policy."`
	ClearOperatorPolicy  clearPolicy      `cmd:"" name:"clear_operator_policy" api:"operator-policies" group:"Vhosts and policies" help:"Remove an operator policy."`

	ListParameters       list                 `cmd:"" name:"list_parameters" group:"Parameters and links" help:"List a vhost's parameters, with passwords hidden."`
	SetParameter         setParameter         `cmd:"" name:"set_parameter" group:"Parameters and links" help:"Define a shovel, an upstream or another parameter."`
	ClearParameter       clearParameter       `cmd:"" name:"clear_parameter" group:"Parameters and links" help:"Remove a parameter."`
	ListGlobalParameters list                 `cmd:"" name:"list_global_parameters" group:"Parameters and links" help:"List global parameters."`
	SetGlobalParameter   setGlobalParameter   `cmd:"" name:"set_global_parameter" group:"Parameters and links" help:"Set a global parameter."`
	ClearGlobalParameter clearGlobalParameter `cmd:"" name:"clear_global_parameter" group:"Parameters and links" help:"Remove a global parameter."`
	ShovelStatus         list                 `cmd:"" name:"shovel_status" group:"Parameters and links" help:"List shovels, with state, rate and last error."`
	RestartShovel        restartShovel        `cmd:"" name:"restart_shovel" group:"Parameters and links" help:"Make a shovel connect afresh."`
	FederationStatus     list                 `cmd:"" name:"federation_status" group:"Parameters and links" help:"List federation links, with state, rate and last error."`
}
