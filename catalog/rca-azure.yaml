# yaml-language-server: $schema=catalog.schema.json
# This package's tools. They append to the investigation's record and change nothing in the system studied.
# The server holds each call to the scope, so no entry names a target.
# After editing a tool: rca-azure catalog pin --provider rca-azure --keep-auto
provider: rca-azure
verified_on: 2027-01-02
verified_against: the server's own tools/list, compared again by every `catalog validate`
tools:
  - name: open
    operation: read
    sensitivity: personal
    auto: true
    description_sha256: 9802aee56cb5ac6a1c0ace426237a8c62b4b91b79845579bb9a39181965eb20d
    schema_sha256: 075a135fb0648dd3cf3e2c72a89b668c5408717be2a17b6491f193243d52ad55
  - name: status
    operation: read
    sensitivity: personal
    auto: true
    description_sha256: ae5ec7224532aa574fadeee99037c41a9ca927c5ba4cb4573258247073205f3e
    schema_sha256: beb04d391997a6862fb0220988dc1c78f6e6220c613f9ead98ecfad945679d2c
  - name: describe
    operation: read
    sensitivity: operational
    auto: true
    description_sha256: da36c42ea2479efe35f257d5261ae538c8f47768c7c96f610ed49c84b9ef8c66
    schema_sha256: c802253bded9b55fce84bba9b48262fda65d748082789657e8f49c73402378a8
  - name: screen
    operation: read
    sensitivity: personal
    auto: true
    description_sha256: 9de5687aadf29842651e059431eafc9e21331f85c690dc22514ab019edfef6e3
    schema_sha256: f21cfcd72c0876b959dd9e6f4d854ee32c1c7f0a6f3d4ebeba8dc2961f726cb0
  - name: query
    operation: read
    sensitivity: personal
    auto: true
    description_sha256: 43c23bf8c9c8845ef8e25fdd60067804485b9dd2e22ea72d8efdc30f3e946e44
    schema_sha256: 0438a98b76ad475751fe3486d3b2d9c95bf7862d8d39c21e9574d316f5df5b20
  - name: code
    operation: read
    sensitivity: source
    auto: true
    description_sha256: 840bcf840bfaa77c2285aba804ac0efca552d6b6dab3643c7ae2d51a34244597
    schema_sha256: 24d8c0d43219b2699797eb17bf8407c692a248be9156844b7edd241aec545018
  - name: propose
    operation: read
    sensitivity: personal
    auto: true
    description_sha256: "a9991e028469506cda508370839e90a3ffcaec6191c6558afc6f6aa7fab54902"
    schema_sha256: "0cf208321433c19cb684178d43c2f08c5e56dbfd21b5c4ff938cbe85d9a68152"
  - name: test
    operation: read
    sensitivity: personal
    auto: true
    description_sha256: 3f20d073faebf10abd7b760e89a23a7ac063c63e1faa6331e5a21fda2727ced9
    schema_sha256: e39a717b137ac28436f83357bdae03ee6cbe09784c8710fc0c59f3d51b7d6097
  - name: record_evidence
    operation: read
    sensitivity: personal
    auto: true
    description_sha256: a19cc5269d8deba0f29351a0d4589a7b15005a2c6c3f1d8f48624fec3e568e96
    schema_sha256: 54aa5ce27727cb5512739872ca9f0f74c66982d89fd0b18437ccf759729a13ec
  - name: assess
    operation: read
    sensitivity: personal
    auto: true
    description_sha256: "09170c42783df4b19ebb31e3f4b5470f4f706390030b6c14eb2fc3e53b14b474"
    schema_sha256: "cedd13723e62f806c2eafbe3706320b1abdd56830124334b446b33a2fffed292"
  - name: authorize
    operation: read
    sensitivity: operational
    auto: true
    description_sha256: e9a9f85276f59e11f5f8373098e3345290a43961f5175868e43666a8dfa40466
    schema_sha256: d260ef0fde2cec05bfdea115fe8c2e2e955e8d2b8628f022540d27e37a3b92fd
  - name: conclude
    operation: read
    sensitivity: personal
    auto: true
    description_sha256: "43d53f9e97fbc3b0fbe30a5cdff93e11b61a185f17186184f183e3646a82fe73"
    schema_sha256: "c64c660ddfadccb391c82e7ac52cca0ef15856a875b43daea3bb4653977238ab"
  - name: report
    operation: read
    sensitivity: personal
    auto: true
    description_sha256: e932394e1302547d4d9ad2ba6be063590c9855eed48c2a6e3cae8e092e6210ae
    schema_sha256: 06f8a69e39deb6005a9a99326b7317a9e8303a752f6f809c150977782d83d981
