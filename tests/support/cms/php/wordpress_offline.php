<?php
add_filter('pre_http_request', fn() => new WP_Error('offline', 'Outbound requests are disabled.'));
add_filter('pre_wp_mail', '__return_true');
add_filter('got_url_rewrite', '__return_true');
add_filter('pre_option_show_avatars', '__return_zero');
remove_action('wp_head', 'print_emoji_detection_script', 7);
