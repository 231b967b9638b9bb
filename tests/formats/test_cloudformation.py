import pytest
import yaml

from keyplan.formats.errors import FormatError
from tests.formats.support import opened

TEMPLATE = """
Parameters:
  Stage: {Type: String, Default: dev}
  Names: {Type: CommaDelimitedList, Default: "first, second"}
  Needed: {Type: String}
  Stored: {Type: AWS::SSM::Parameter::Value<String>, Default: /app/table}
Mappings:
  Tables:
    dev: {Name: from-map}
Conditions:
  IsProd: !Equals [!Ref Stage, prod]
  IsDev: !And [!Not [!Condition IsProd], !Equals [true, "true"]]
  IsEurope: !Equals [!Ref AWS::Region, eu-west-1]
Resources:
  Queue: {Type: AWS::SQS::Queue}
  Orders:
    Type: AWS::DynamoDB::Table
    Properties:
      AttributeDefinitions:
        - {AttributeName: no, AttributeType: N}
      KeySchema:
        - {AttributeName: no, KeyType: HASH}
"""


def table_with(tmp_path, *properties):
    [table] = opened(tmp_path, TEMPLATE + "".join(f"      {line}\n" for line in properties), "template.yaml")
    return table


def test_what_a_repeated_yaml_key_replaces_is_reported(tmp_path):
    table = table_with(tmp_path, "TableName: first", "TableName: second")
    [problem] = table.problems
    assert (table.name, "line 23: 'TableName' is left out" in problem) == ("second", True)


def test_tags_can_be_a_mapping(tmp_path):
    assert table_with(tmp_path, "Tags: {team: shop}").settings["Tags"] == [{"Key": "team", "Value": "shop"}]


def test_a_table_with_no_name_takes_its_resource_s_and_words_stay_text(tmp_path):
    table = table_with(tmp_path)
    assert (table.name, table.pk, table.key_type("no"), table.problems) == ("Orders", "no", "N", [])


@pytest.mark.parametrize(
    ("expression", "name"),
    [
        ("!Ref Stage", "dev"),
        ("!Sub orders-${Stage}", "orders-dev"),
        ("!Sub ['${a}-${Stage}', {a: !Select [1, !Ref Names]}]", "second-dev"),
        ("!Join ['.', [orders, !Ref Stage]]", "orders.dev"),
        ("!Select [0, !Split ['/', abc/def]]", "abc"),
        ("!FindInMap [Tables, !Ref Stage, Name]", "from-map"),
        ("!FindInMap [Tables, prod, Name, {DefaultValue: fallback}]", "fallback"),
        ("!If [IsDev, trial, live]", "trial"),
        ("!If [IsProd, live, !Ref AWS::NoValue]", "Orders"),
        ("{'Fn::Sub': 'long-${Stage}'}", "long-dev"),
    ],
)
def test_functions_are_worked_out_from_defaults(tmp_path, expression, name):
    table = table_with(tmp_path, f"TableName: {expression}")
    assert (table.name, table.problems) == (name, [])


@pytest.mark.parametrize(
    ("expression", "name", "cause"),
    [
        ("!Ref Needed", "Needed", "the parameter Needed has no Default"),
        ("!Ref Stored", "Stored", "Parameter Store"),
        ("!Sub ${AWS::StackName}-orders", "StackName-orders", "AWS::StackName is known only once"),
        ("!GetAtt Queue.QueueName", "Queue.QueueName", "Queue.QueueName is known only once"),
        ("!ImportValue shared", "shared", "imported from another stack"),
        ("!If [IsEurope, abc, def]", "Region", "AWS::Region"),
        ("!FindInMap [Tables, prod, Name]", "FindInMap", "Fn::FindInMap cannot be worked out"),
        ("'{{resolve:ssm:name}}'", "resolve-ssm-name", "looked up at deployment"),
    ],
)
def test_a_name_that_cannot_be_resolved_is_named_and_gets_a_stand_in(tmp_path, expression, name, cause):
    table = table_with(tmp_path, f"TableName: {expression}")
    [problem] = table.problems
    assert table.name == name
    assert cause in problem


def test_a_setting_that_cannot_be_resolved_is_left_out_rather_than_made_up(tmp_path):
    tags = "Tags: [{Key: a, Value: !Ref Needed}, {Key: b, Value: 1}]"
    table = table_with(tmp_path, "SSESpecification: {SSEEnabled: true, KMSMasterKeyId: !Ref Needed}", tags)
    assert table.settings == {"SSESpecification": {"Enabled": True}, "Tags": [{"Key": "b", "Value": "1"}]}
    assert len(table.problems) == 2


def test_streams_and_expiry_are_kept_and_backups_are_listed_as_omitted(tmp_path):
    table = table_with(
        tmp_path,
        "StreamSpecification: {StreamViewType: NEW_IMAGE}",
        "TimeToLiveSpecification: {AttributeName: expires, Enabled: True}",
        "PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}",
    )
    assert table.settings == {"StreamSpecification": {"StreamEnabled": True, "StreamViewType": "NEW_IMAGE"}}
    assert (table.ttl, table.omitted) == ("expires", ["PointInTimeRecoverySpecification"])


def test_a_simple_table_has_sam_s_defaults(tmp_path):
    simple = {"Type": "AWS::Serverless::SimpleTable"}
    keyed = simple | {"Properties": {"PrimaryKey": {"Name": "n", "Type": "Number"}, "Tags": {"team": "a"}}}
    plain, numbered = opened(tmp_path, {"Resources": {"Plain": simple, "Numbered": keyed}})
    assert (plain.pk, plain.sk, plain.key_type("id")) == ("id", None, "S")
    assert (numbered.key_type("n"), numbered.settings) == ("N", {"Tags": [{"Key": "team", "Value": "a"}]})


def test_a_global_table_starts_at_its_first_replica_s_least_capacity(tmp_path):
    text = TEMPLATE.replace("::Table", "::GlobalTable") + (
        "      BillingMode: PROVISIONED\n"
        "      WriteProvisionedThroughputSettings: {WriteCapacityAutoScalingSettings: {MinCapacity: 2}}\n"
        "      Replicas: [{Region: a, ReadProvisionedThroughputSettings: {ReadCapacityUnits: 7}}]\n"
    )
    [table] = opened(tmp_path, text, "global.yml")
    assert table.settings["ProvisionedThroughput"] == {"ReadCapacityUnits": 7, "WriteCapacityUnits": 2}


def test_a_serverless_framework_file_opens_with_its_variables(tmp_path):
    resource = {"Type": "AWS::Serverless::SimpleTable", "Properties": {"TableName": "${self:custom.table}"}}
    custom = {"table": "${self:service}-${opt:stage, ${self:provider.stage}}"}
    service = {"service": "shop", "custom": custom, "resources": {"Resources": {"Orders": resource}}}
    [table] = opened(tmp_path, yaml.safe_dump(service), "serverless.yml")
    assert (table.name, table.problems) == ("shop-dev", [])


def test_a_table_inside_a_loop_is_reported(tmp_path):
    loop = "  Fn::ForEach::Tables: [N, [a, b], {'T${N}': {Type: AWS::DynamoDB::Table}}]\n"
    [table] = opened(tmp_path, TEMPLATE + loop, "template.yaml")
    assert "'Fn::ForEach::Tables': left out, as loops" in table.problems[0]


def test_a_template_with_no_table_says_so(tmp_path):
    with pytest.raises(FormatError, match="no resource of type AWS::DynamoDB::Table"):
        opened(tmp_path, {"Resources": {"Queue": {"Type": "AWS::SQS::Queue"}}})


@pytest.mark.parametrize("resources", ["${file(db.yml)}", ["${file(db.yml)}"], {"Resources": "${file(db.yml):All}"}])
def test_a_file_that_a_serverless_framework_file_includes_is_named(tmp_path, resources):
    with pytest.raises(FormatError, match=r"it includes 'db\.yml', which is not read"):
        opened(tmp_path, yaml.safe_dump({"service": "shop", "resources": resources}), "serverless.yml")
