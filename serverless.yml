# Deploy with `npm run deploy -- --stage prod --region eu-west-1`. docs/deploying.md explains each parameter.
service: lullplane
configValidationMode: error

# Under a stage's name these hold for that stage alone; `--param name=value` overrides both.
params:
  default:
    kinds: all
    logLevel: INFO
    logRetentionDays: 30
    alarms: true
    alarmEmail: ''
    dashboard: false
    tracing: false
    kmsKeyArn: ''
    subnetIds: ''
    securityGroupIds: ''
    schedules: ''
    existingTableStreamArn: ''
    existingAccessRole: false

provider:
  name: aws
  runtime: nodejs24.x
  architecture: arm64
  memorySize: 256
  versionFunctions: false

package:
  individually: true

# Functions, queues and roles follow from the kinds' definitions: see infra/stack/.
functions: ${file(./dist/stack.cjs):functions}
resources: ${file(./dist/stack.cjs):resources}
