"""The rules of Microsoft's grammar that a query may use, by the part they play. Any other rule is refused."""

from rca_azure.policy.kql.vocabulary import words

CALL = "namedFunctionCallExpression"
NAMES = words("simpleNameReference entityNameReference extendedNameReference")
SCALAR_OPERATIONS = words("""
    logicalOrExpression logicalOrOperation logicalAndExpression logicalAndOperation equalityExpression
    relationalExpression additiveExpression additiveOperation multiplicativeExpression multiplicativeOperation
    stringBinaryOperatorExpression stringBinaryOperation stringBinaryOperator invocationExpression
    functionCallOrPathElementOperation legacyFunctionCallOrPathElementOperation parenthesizedExpression
""")
EXCERPTS = words("takeOperator topOperator sampleOperator sampleDistinctOperator topHittersOperator topNestedOperator")
ROW_OPERATORS = EXCERPTS | words("""
    countOperator distinctOperator extendOperator getSchemaOperator makeSeriesOperator mvapplyOperator mvexpandOperator
    parseOperator parseWhereOperator parseKvOperator partitionOperator projectOperator projectAwayOperator
    projectKeepOperator projectRenameOperator projectReorderOperator reduceByOperator renderOperator scanOperator
    serializeOperator sortOperator summarizeOperator whereOperator
""")
# Each child of these is read as a scalar.
CLAUSES = SCALAR_OPERATIONS | words("""
    countExpression distinctOperatorColumnListTarget evaluateOperatorSchemaClause findOperatorColumnExpression
    findOperatorProjectClause findOperatorProjectExpression functionCallOrPathPathOperation joinOperatorOnClause
    makeSeriesOperatorAggregation makeSeriesOperatorByClause makeSeriesOperatorExpressionDefaultClause
    makeSeriesOperatorInRangeClause makeSeriesOperatorOnClause
    mvapplyOperatorExpression mvexpandOperatorExpression namedExpression namedExpressionNameClause
    namedExpressionNameList orderedExpression parseKvWithClause parseOperatorNameAndOptionalType parseOperatorPattern
    parseOperatorPatternSegment partitionOperatorSubExpressionBody projectReorderExpression reduceByWithClause
    renderOperatorLegacyProperty renderOperatorLegacyPropertyList renderOperatorProperty renderOperatorWithClause
    renderPropertyNameList rowSchema rowSchemaColumnDeclaration scalarParameter scanOperatorAssignment scanOperatorBody
    scanOperatorDeclareClause scanOperatorStep summarizeOperatorByClause topHittersOperatorByClause
    topNestedOperatorPart topNestedOperatorWithOthersClause
""")
# Literals, types and declared names: nothing in them can read.
INERT = words("""
    findOperatorOptionalColumnType identifierName keywordName extendedKeywordName literalExpression
    mvapplyOperatorExpressionToClause numericLiteralExpression parseOperatorKindClause queryOperatorProperty
    scalarParameterDefault scalarType scanOperatorStepOutputClause signedLiteralExpression sortOrdering
    stringLiteralExpression unsignedLiteralExpression
""")
UNNAMED_COLUMNS = words("""
    distinctOperatorStarTarget findOperatorPackExpression findOperatorProjectSmartClause searchOperatorStarAndExpression
    starEqualityExpression starExpression stringStarOperatorExpression wildcardedNameReference
""")
PARAMETERS = words("strictQueryOperatorParameter relaxedQueryOperatorParameter")
PARAMETER_NAMES = words("""
    bagexpansion hint.concurrency hint.distribution hint.materialized hint.num_partitions hint.progressive_top
    hint.shufflekey hint.spread hint.strategy kind with_itemindex with_match_id with_source withsource
""")
INVENTED_ROWS = words("printOperator rangeExpression dataTableExpression")
MAY_BEGIN_A_PIPELINE = words("unionOperator searchOperator findOperator")
TABULAR = INVENTED_ROWS | MAY_BEGIN_A_PIPELINE | words("pipeExpression evaluateOperator")
