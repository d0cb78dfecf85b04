AWSTemplateFormatVersion: "2010-09-09"
Description: The queue that one cluster's Lifeboat controller reads, the rules that feed it, and the controller's policy

Parameters:
  QueueName:
    Type: String
    Default: lifeboat
    AllowedPattern: "[A-Za-z0-9_-]{1,80}"
    Description: Each cluster needs a queue of its own.
  GroupNames:
    Type: String
    Default: "*"
    Description: The Auto Scaling groups whose hooks the controller may complete, as a pattern such as prod-*.

Resources:
  Queue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Ref QueueName
      # Maintenance is announced once, weeks ahead, and must outlast an outage of the controller.
      MessageRetentionPeriod: 345600
      SqsManagedSseEnabled: true

  QueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref Queue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # Whoever can send to the queue can drain nodes.
          - Sid: OnlyTheseRules
            Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt Queue.Arn
            Condition:
              ArnEquals:
                aws:SourceArn: [!GetAtt WarningRule.Arn, !GetAtt StateRule.Arn, !GetAtt HealthRule.Arn, !GetAtt HookRule.Arn]

  WarningRule:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        source: [aws.ec2]
        detail-type:
          - EC2 Spot Instance Interruption Warning
          - EC2 Instance Rebalance Recommendation
          - EC2 Capacity Reservation Instance Interruption Warning
          - EC2 Interruptible Capacity Reservation Instance Interruption Warning
      Targets: [{Id: lifeboat, Arn: !GetAtt Queue.Arn}]

  StateRule:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        source: [aws.ec2]
        detail-type: [EC2 Instance State-change Notification]
        detail:
          state: [stopping, stopped, shutting-down, terminated]
      Targets: [{Id: lifeboat, Arn: !GetAtt Queue.Arn}]

  HealthRule:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        source: [aws.health]
        detail-type: [AWS Health Event]
        detail:
          service: [EC2]
          eventTypeCategory: [scheduledChange]
      Targets: [{Id: lifeboat, Arn: !GetAtt Queue.Arn}]

  HookRule:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        source: [aws.autoscaling]
        detail-type: [EC2 Instance-terminate Lifecycle Action, EC2 Instance-launch Lifecycle Action]
      Targets: [{Id: lifeboat, Arn: !GetAtt Queue.Arn}]

  ControllerPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: ReadTheQueue
            Effect: Allow
            Action: [sqs:ReceiveMessage, sqs:DeleteMessage]
            Resource: !GetAtt Queue.Arn
          - Sid: DescribeWhichTakesNoResource
            Effect: Allow
            Action: [ec2:DescribeInstances, autoscaling:DescribeLifecycleHooks]
            Resource: "*"
          - Sid: SeeHooksThrough
            Effect: Allow
            Action: [autoscaling:CompleteLifecycleAction, autoscaling:RecordLifecycleActionHeartbeat]
            Resource: !Sub arn:${AWS::Partition}:autoscaling:${AWS::Region}:${AWS::AccountId}:autoScalingGroup:*:autoScalingGroupName/${GroupNames}

Outputs:
  QueueUrl:
    Description: For --queue-url
    Value: !Ref Queue
  PolicyArn:
    Description: To attach to the controller's role
    Value: !Ref ControllerPolicy
