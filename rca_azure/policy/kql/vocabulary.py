"""The functions and plugins that a query may use. Whatever is not listed is refused.

Names are spelled out, never matched by prefix: a stored function can be called ``series_anything`` and run code.
"""


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


ROW_FUNCTIONS = words("""
    abs acos around array_concat array_iff array_iif array_index_of array_length array_reverse array_rotate_left
    array_rotate_right array_shift_left array_shift_right array_slice array_sort_asc array_sort_desc array_split
    array_strcat array_sum arraylength asin atan atan2 bag_has_key bag_keys bag_merge bag_pack bag_pack_columns
    bag_remove_keys bag_set_key bag_zip base64_decode_toarray base64_decode_toguid base64_decode_tostring
    base64_decodestring base64_encode_fromarray base64_encode_fromguid base64_encode_tostring base64_encodestring
    beta_cdf beta_inv beta_pdf bin bin_at binary_and binary_not binary_or binary_shift_left binary_shift_right
    binary_xor bitset_count_ones case ceiling coalesce column_ifexists columnifexists convert_angle convert_energy
    convert_force convert_length convert_mass convert_speed convert_temperature convert_volume cos cot countof datepart
    datetime_add datetime_diff datetime_list_timezones datetime_local_to_utc datetime_part datetime_utc_to_local
    dayofmonth dayofweek dayofyear dcount_hll degrees dynamic_to_json endofday endofmonth endofweek endofyear erf erfc
    exp exp10 exp2 extract extract_all extract_json extractall extractjson floor format_bytes format_datetime
    format_ipv4 format_ipv4_mask format_timespan gamma geo_angle geo_azimuth geo_closest_point_on_line
    geo_closest_point_on_polygon geo_distance_2points geo_distance_point_to_line geo_distance_point_to_polygon
    geo_from_wkt geo_geohash_neighbors geo_geohash_to_central_point geo_geohash_to_polygon geo_h3cell_children
    geo_h3cell_level geo_h3cell_neighbors geo_h3cell_parent geo_h3cell_rings geo_h3cell_to_central_point
    geo_h3cell_to_polygon geo_info_from_ip_address geo_intersection_2lines geo_intersection_2polygons
    geo_intersection_line_with_polygon geo_intersects_2lines geo_intersects_2polygons geo_intersects_line_with_polygon
    geo_line_buffer geo_line_centroid geo_line_densify geo_line_interpolate_point geo_line_length geo_line_locate_point
    geo_line_simplify geo_line_to_s2cells geo_point_buffer geo_point_in_circle geo_point_in_polygon geo_point_to_geohash
    geo_point_to_h3cell geo_point_to_s2cell geo_polygon_area geo_polygon_buffer geo_polygon_centroid geo_polygon_densify
    geo_polygon_perimeter geo_polygon_simplify geo_polygon_to_h3cells geo_polygon_to_s2cells geo_s2cell_neighbors
    geo_s2cell_to_central_point geo_s2cell_to_polygon geo_simplify_polygons_array geo_union_lines_array
    geo_union_polygons_array getmonth gettype getyear gzip_compress_to_base64_string gzip_decompress_from_base64_string
    has_any_index has_any_ipv4 has_any_ipv4_prefix has_ipv4 has_ipv4_prefix hash hash_combine hash_many hash_md5
    hash_sha1 hash_sha256 hash_xxhash64 hll_merge hourofday iff iif indexof indexof_regex ipv4_compare
    ipv4_is_in_any_range ipv4_is_in_range ipv4_is_match ipv4_is_private ipv4_netmask_suffix ipv4_range_to_cidr_list
    ipv6_compare ipv6_is_in_any_range ipv6_is_in_range ipv6_is_match isascii iscolumnexists isempty isfinite isinf isnan
    isnotempty isnotnull isnull isutf8 jaccard_index log log10 log2 loggamma make_datetime make_string make_timespan
    max_of merge_tdigest min_of monthofyear not notempty notnull pack pack_array pack_dictionary parse_command_line
    parse_csv parse_ipv4 parse_ipv4_mask parse_ipv6 parse_ipv6_mask parse_json parse_path parse_url parse_urlquery
    parse_user_agent parse_version parse_xml parsejson parseurl parseurlquery percentile_tdigest
    percentiles_array_tdigest percentrank_tdigest pi pow punycode_domain_from_string punycode_domain_to_string
    punycode_from_string punycode_to_string radians range rank_tdigest regex_quote repeat replace replace_regex
    replace_string replace_strings reverse round series_abs series_acos series_add series_asin series_atan
    series_ceiling series_cos series_cosine_similarity series_decompose series_decompose_anomalies
    series_decompose_forecast series_divide series_dot_product series_equals series_exp series_fft series_fill_backward
    series_fill_const series_fill_forward series_fill_linear series_fir series_fit_2lines series_fit_2lines_dynamic
    series_fit_line series_fit_line_dynamic series_fit_poly series_floor series_greater series_greater_equals
    series_ifft series_iir series_less series_less_equals series_log series_magnitude series_multiply series_not_equals
    series_outliers series_pearson_correlation series_periods_detect series_periods_validate series_pow series_product
    series_seasonal series_sign series_sin series_stats series_stats_dynamic series_subtract series_sum series_tan
    set_difference set_equals set_has_element set_intersect set_union sign sin split sqrt startofday startofmonth
    startofweek startofyear strcat strcat_array strcat_delim strcmp string_size strlen strrep substring tan
    tdigest_merge to_utf8 tobool toboolean todatetime todecimal todouble todynamic toguid tohex toint tolong tolower
    toobject toreal tostring totime totimespan toupper translate treepath trim trim_end trim_start
    unicode_codepoints_from_string unicode_codepoints_to_string unixtime_microseconds_todatetime
    unixtime_milliseconds_todatetime unixtime_nanoseconds_todatetime unixtime_seconds_todatetime url_decode url_encode
    url_encode_component week_of_year weekofyear welch_test zip zlib_compress_to_base64_string
    zlib_decompress_from_base64_string
""")
"""Their result depends on their arguments alone."""

CONTEXT_FUNCTIONS = words("""
    ago estimate_data_size ingestion_time new_guid next now pack_all prev rand row_cumsum row_number row_rank
    row_rank_dense row_rank_min row_window_session
""")
"""Harmless, but they depend on the clock, chance, other rows or columns that are not named."""

AGGREGATES = words("""
    any anyif arg_max arg_min argmax argmin avg avgif binary_all_and binary_all_or binary_all_xor buildschema count
    count_distinct count_distinctif countif covariance covarianceif covariancep covariancepif dcount dcountif hll hll_if
    hll_merge make_bag make_bag_if make_dictionary make_list make_list_if make_list_with_nulls make_set make_set_if
    makelist makeset max maxif merge_tdigest min minif percentile percentiles percentiles_array percentilesw
    percentilesw_array percentilew stdev stdevif stdevp sum sumif take_any take_anyif tdigest tdigest_merge variance
    varianceif variancep variancepif
""")

FUNCTIONS = ROW_FUNCTIONS | CONTEXT_FUNCTIONS | AGGREGATES

LOOKUP_PLUGINS = words("geo_line_lookup geo_polygon_lookup ipv4_lookup ipv6_lookup")
"""Their first argument is a table."""

PLUGINS = LOOKUP_PLUGINS | words("""
    active_users_count activity_counts_metrics activity_engagement activity_metrics autocluster bag_unpack basket
    dcount_intersect diffpatterns diffpatterns_text funnel_sequence funnel_sequence_completion narrow
    new_activity_metrics pivot rolling_percentile rows_near schema_merge sequence_detect session_count
    sliding_window_counts
""")

OTHER_SOURCES = words("adx app arg cluster database entity_group external_table resource workspace")
TABLES_BY_STRING = words("graph materialized_view stored_query_result table")

REFUSED_FUNCTIONS = (
    OTHER_SOURCES
    | TABLES_BY_STRING
    | words("""
    all assert bin_auto cnt column_names_of current_cluster_endpoint current_cursor current_database current_node_id
    current_principal current_principal_details current_principal_is_member_of cursor_after cursor_before_or_at
    cursor_current extent_id extent_tags extentid hll_isvalid inner_nodes labels map node_degree_in node_degree_out
    node_id passthrough row_id rowstore_ordinal_range tdigest_isvalid
""")
)
"""Listed because a built-in can win over a ``let`` of its name, so no function may be defined under one."""
