// Makes a packaged template one that CDK, Terraform or CloudFormation itself can deploy, under any name.
import { type CfnResource, STACK, sub, type Template } from './names.ts';

const OWN_BUCKET = 'ServerlessDeploymentBucket';

const isEmpty = (parameter: string) => ({ 'Fn::Equals': [{ Ref: parameter }, ''] });

export const rolesOf = ({ Resources }: Template): CfnResource[] =>
  Object.values(Resources).filter(({ Type }) => Type === 'AWS::IAM::Role');

/** `stack` is the name that osls has written into it. */
export function makeIncludable(template: Template, stack: string, permissionsBoundary = ''): void {
  template.Parameters = {
    ArtifactBucket: {
      Type: 'String',
      Default: '',
      Description: "The bucket that holds the functions' zips. Only osls may leave it empty, and then makes one.",
    },
    PermissionsBoundary: {
      Type: 'String',
      Default: permissionsBoundary,
      Description: 'The ARN of a managed policy that bounds every role of the stack.',
    },
  };
  template.Conditions = { HasOwnBucket: isEmpty('ArtifactBucket'), IsUnbounded: isEmpty('PermissionsBoundary') };
  const S3Bucket = { 'Fn::If': ['HasOwnBucket', { Ref: OWN_BUCKET }, { Ref: 'ArtifactBucket' }] };

  for (const { Properties } of rolesOf(template))
    Properties.PermissionsBoundary = {
      'Fn::If': ['IsUnbounded', { Ref: 'AWS::NoValue' }, { Ref: 'PermissionsBoundary' }],
    };
  for (const [id, resource] of Object.entries(template.Resources)) {
    const { Type, Properties } = resource;
    if (id.startsWith(OWN_BUCKET)) resource.Condition = 'HasOwnBucket';
    if (Type === 'AWS::Lambda::Function') Object.assign(Properties.Code as object, { S3Bucket });
    // The roles know functions and logs by the stack's real name.
    for (const key of ['FunctionName', 'LogGroupName'])
      if (typeof Properties[key] === 'string') Properties[key] = sub(Properties[key].replace(stack, () => STACK));
  }
  // An export's name is osls's own, and two stacks from one package would clash over it.
  template.Outputs = Object.fromEntries(
    Object.entries(template.Outputs).map(([name, { Value }]) => [
      name,
      { Value: name === `${OWN_BUCKET}Name` ? S3Bucket : Value },
    ]),
  );
}
