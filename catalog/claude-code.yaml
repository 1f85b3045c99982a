# yaml-language-server: $schema=catalog.schema.json
# Claude Code's built-in tools. Each is classed by what it can do within its target: outside that it is denied.
provider: claude-code
host: generic
prefix: ""
verified_on: 2027-01-02
verified_against: Claude Code's documentation and the tool types of its release 2.1.358; no model session
tools:
  - name: Read
    operation: read
    sensitivity: source
    auto: true
    target: {path: file_path}
    other_arguments: [offset, limit, pages, allow_large]
  - name: Glob
    operation: read
    sensitivity: source
    auto: true
    target: {path: path, glob: pattern}
  - name: Grep
    operation: read
    sensitivity: source
    auto: true
    target: {path: path, glob: glob}
    other_arguments: [pattern, output_mode, type, context, head_limit, offset, multiline, -A, -B, -C, -i, -n, -o]
  - name: Bash
    operation: read
    sensitivity: personal
    auto: true
    target: {command: command}
    other_arguments: [description, timeout]
    note: Only to call one of this package's tools.
  - name: WebSearch
    operation: read
    sensitivity: operational
    auto: true
    target: {search: query}
  - name: Skill
    operation: read
    sensitivity: operational
    auto: true
    target: {skill: skill}
    other_arguments: [args]

  # How an agent loads the schemas of its tools, and returns its report.
  - {name: ToolSearch, operation: read, sensitivity: operational, auto: true}
  - {name: SubagentHandback, operation: read, sensitivity: operational, auto: true}

  - {name: WebFetch, operation: active-probe, sensitivity: operational, auto: false}
  - {name: Write, operation: write, sensitivity: source, auto: false}
  - {name: Edit, operation: write, sensitivity: source, auto: false}
  - {name: NotebookEdit, operation: write, sensitivity: source, auto: false}
  - {name: PowerShell, operation: write, sensitivity: secret-risk, auto: false}
  - {name: Monitor, operation: write, sensitivity: secret-risk, auto: false}
  - {name: Agent, operation: write, sensitivity: secret-risk, auto: false}
  - {name: Task, operation: write, sensitivity: secret-risk, auto: false}
