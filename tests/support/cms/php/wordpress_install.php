<?php
define('WP_INSTALLING', true);
$spec = json_decode(file_get_contents(getcwd() . '/spec.json'), true);
$_SERVER['HTTP_HOST'] = $spec['host'];
require getcwd() . '/www/wp-load.php';
require ABSPATH . 'wp-admin/includes/upgrade.php';
wp_install('The Potting Shed', $spec['user'], 'admin@example.test', true, '', $spec['password']);
update_option('permalink_structure', '/%year%/%monthnum%/%postname%/');
update_option('default_pingback_flag', 0);
update_option('uploads_use_yearmonth_folders', 0);
