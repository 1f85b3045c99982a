# yaml-language-server: $schema=catalog.schema.json
# Azure MCP Server's monitor and Kusto tools. An operator who connects it gives its prefix in a file of their own.
provider: azure-mcp
verified_on: 2027-01-02
verified_against: tools/list of Azure MCP Server 2.0.5
tools:
  - name: kusto_cluster_get
    operation: read
    sensitivity: operational
    auto: false
    note: Takes a resource's bare name, which cannot be matched to the scope.
    description_sha256: 7fe6122d80af6df2b758fd8aa3ad1ad9d7338a223e69fe352f3a34f64962970b
    schema_sha256: e0ac05e87a5c1e3f969b049f13d6127aaceb7e46d6c8c8986ec9a258b75bec54
  - name: kusto_cluster_list
    operation: read
    sensitivity: operational
    auto: false
    note: Lists what lies outside the scope.
    description_sha256: 5d682f81a0ea9cd21fed73db5abdeac9428767e58c51ab1ed4dbc4affc0dd9d4
    schema_sha256: ed0c60fc4a00f34f32af80bb1429f52cffc3ed1804e6c0d01540307f3e764820
  - name: kusto_database_list
    operation: read
    sensitivity: operational
    auto: false
    note: Lists what lies outside the scope.
    description_sha256: 74530385c05c977d0abfca8a61dcc5780d2d78cbdc1190511986650bd82358fd
    schema_sha256: e22e88a1baaedc667c86d2425cbcbe6f238d75634f6ade614c1a24c6ccb5aa9e
  - name: kusto_query
    operation: read
    sensitivity: personal
    auto: true
    language: kql
    target: {cluster: cluster-uri, database: database}
    query: query
    time: {text: query}
    note: The server also accepts management commands. The guard denies those.
    description_sha256: 86732c3d6c749c998b146618d074ebb93b4b5eee016c2216268e40dded8b6a44
    schema_sha256: abd27ee3ea0389ba5022c32d3286192a3e766cfd5de74d63f2b61dbdcc8cc937
  - name: kusto_sample
    operation: read
    sensitivity: personal
    auto: false
    target: {cluster: cluster-uri, database: database, table: table}
    other_arguments: [limit]
    note: Returns rows from any time.
    description_sha256: 4575dd2d67f3d13d2f7a07e01b92c8017b98f65cca764a9003040de97221a530
    schema_sha256: 41f7da2bf9c2bd32b2a43380aa4d82f38843029fcbf60a450a895b9353238981
  - name: kusto_table_list
    operation: read
    sensitivity: operational
    auto: true
    target: {cluster: cluster-uri, database: database}
    description_sha256: 53e7c490035114e5a2bd22da36e8a9789bd33675c2e453661ac4d009d00b4a1c
    schema_sha256: 0121047da5da5d1102f857180821e7e36755fddf12f55182e582ab183dfc3082
  - name: kusto_table_schema
    operation: read
    sensitivity: operational
    auto: true
    target: {cluster: cluster-uri, database: database, table: table}
    description_sha256: 934d107157e2906f2d72f00c1ff0cb97775f1219cae33c0924968bece5f30e8d
    schema_sha256: caef304e91cceda36c6e8f0737bb588f6a32d6a5650de2287dbaf3ca9792bb1d
  - name: monitor_activitylog_list
    operation: read
    sensitivity: personal
    auto: false
    time: {hours: hours}
    note: Takes a resource's bare name, which cannot be matched to the scope.
    description_sha256: 5eb0a1a6e7e5ffb19d055728f70723cfe8b0f16c94de4e80312a8d856c67d57f
    schema_sha256: 84b9d6306eed58b6d32c8e4ed9d748d0aaf9715634429fdad12e7d277b702bf6
  - name: monitor_healthmodels_entity_get
    operation: read
    sensitivity: operational
    auto: false
    note: Takes a resource's bare name, which cannot be matched to the scope.
    description_sha256: 6ace0bff8ce5a346ad04b28bcbbce64a00fe5713dc130b1a95140b053ff1b748
    schema_sha256: 0d6cfe686368fed0ff559037bbcb59770151b1c120852512267947c76b1f6e3e
  - name: monitor_instrumentation_get-learning-resource
    operation: read
    sensitivity: operational
    auto: false
    note: Takes a path on the server's machine.
    description_sha256: de966e4b538599a10b0d3c53782c6bd9027ecc6c94c616f931581fb5c89e060a
    schema_sha256: 3cb7a317f6336c08ad25a9aece96bfb0bcad0f5b0c4c62df761644af218125cb
  - name: monitor_instrumentation_orchestrator-next
    operation: write
    sensitivity: source
    auto: false
    note: Steers a session that edits an application's code.
    description_sha256: a66e89ca19e3a0067b99f271c05dbaec28798d60086a3395c4516718736f0b64
    schema_sha256: e1c4587ea00b0f232790daf4182feddbb722aa93bad9930e41e6b8027650a519
  - name: monitor_instrumentation_orchestrator-start
    operation: write
    sensitivity: source
    auto: false
    note: Steers a session that edits an application's code.
    description_sha256: 676091e7a82a8d30462a76ccc1f8b0d80a455590c969879e266e7b6913e30cf9
    schema_sha256: 1a23c0daeffa5f4f63f10f63810b4c3845039cc8b12f67e6a259948b6c61c15e
  - name: monitor_instrumentation_send-brownfield-analysis
    operation: write
    sensitivity: source
    auto: false
    note: Steers a session that edits an application's code.
    description_sha256: b180adf2a7427538bcda75aaeb538397c94efab3d2e5498496f9ab8e0dcc20e2
    schema_sha256: 2b57d09e999207b44d11162675801f5cbdd5ed8eb260dafcbab834a898e58df2
  - name: monitor_instrumentation_send-enhancement-select
    operation: write
    sensitivity: source
    auto: false
    note: Steers a session that edits an application's code.
    description_sha256: 6b67d7249013164089af4c253275d7c08d06791068eadc90c257cacabbdd67a3
    schema_sha256: 6dbd7ef5a9437b792688bde89acb37cc28fe1b08ee66584bec7b4de7fc735000
  - name: monitor_metrics_definitions
    operation: read
    sensitivity: operational
    auto: false
    note: Takes a resource's bare name, which cannot be matched to the scope.
    description_sha256: 6b3e0c766f805e8cca0a26b07d2604d2708e38c31e014399a21bd6e30d998769
    schema_sha256: 1c044377a8f50fb62151121dd3d27f5900e0fb4039c15107e5d711e636453e54
  - name: monitor_metrics_query
    operation: read
    sensitivity: operational
    auto: false
    time: {start: start-time, end: end-time}
    note: Takes a resource's bare name, which cannot be matched to the scope.
    description_sha256: 9e4023b4fe7748844528640164db7b0350f8418e9410b300e3529c52fe7be3c6
    schema_sha256: 6ea0cce1c531195b133819869d90779d93b5579ba7e119a4bd5b2f9073fd9056
  - name: monitor_resource_log_query
    operation: read
    sensitivity: personal
    auto: true
    language: kql
    target: {resource: resource-id}
    query: query
    time: {text: query, hours: hours}
    other_arguments: [subscription, table, limit]
    description_sha256: c53449e683c41dfee9a7ef4b6525517330dba4d70d26549bae226cb730a01804
    schema_sha256: 804a79566bf9d2a5335d982c478b9ceb084c8ae5a66f244bb6d79e797fc35395
  - name: monitor_table_list
    operation: read
    sensitivity: operational
    auto: true
    target: {workspace: workspace}
    other_arguments: [subscription, resource-group, table-type]
    description_sha256: c5e28deab906670cfab0454873c9853203ecb612950d317e332b8929f88805ab
    schema_sha256: ee1662c8e944f4e6755ac32c612575a4e383a04e653145e9f494db1c9495517b
  - name: monitor_table_type_list
    operation: read
    sensitivity: operational
    auto: true
    target: {workspace: workspace}
    other_arguments: [subscription, resource-group]
    description_sha256: 16379dbb3fa14307c2049d2985a0f233429e7a46158fe63f56276f11ab7d2b7b
    schema_sha256: 974c3e1fbd13064bae073b40c93735f6df44d088f362e2cbb77eccad273150b8
  - name: monitor_webtests_createorupdate
    operation: write
    sensitivity: operational
    auto: false
    description_sha256: 49d17a4842c8e928c1d7291921ba8eab37e153b0d1ec2665da2b07c72d83dae9
    schema_sha256: 056548b11d31b9d064e580dd3b4e4ab4546d71e200d028a82c090a480154c91a
  - name: monitor_webtests_get
    operation: read
    sensitivity: secret-risk
    auto: false
    note: A web test's URL, headers and body may hold credentials.
    description_sha256: 413a5998f8a63f21ff12d0f9cb4eab99379934c7976e7facb8425c557686ea55
    schema_sha256: b238067534f81aebcf9ce5c87933420414aae3d3f2fc2ce43c202d54c2d1d880
  - name: monitor_workspace_list
    operation: read
    sensitivity: operational
    auto: false
    note: Lists what lies outside the scope.
    description_sha256: f457eadaa7063fd6c0a6ea200eebf2c2d552244cf1bece000f29f80a84b2d24d
    schema_sha256: ed0c60fc4a00f34f32af80bb1429f52cffc3ed1804e6c0d01540307f3e764820
  - name: monitor_workspace_log_query
    operation: read
    sensitivity: personal
    auto: true
    language: kql
    target: {workspace: workspace}
    query: query
    time: {text: query, hours: hours}
    other_arguments: [subscription, resource-group, table, limit]
    description_sha256: 735cb2ca23f2be04dcaad1f332f6fb956a53eb7a365b9ae04b83f5f48de37d68
    schema_sha256: ad18ea66388a90551dc684e4ed705d6d8abd774a12568fd1897ba3d3cbcd94a2
